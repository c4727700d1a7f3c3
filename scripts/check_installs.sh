#!/usr/bin/env bash
# Install the last commit as users do (a wheel, a git URL, colcon) and use each copy with its source gone.
# Usage: ./run scripts/check_installs.sh [wheel] [git] [colcon]
# The large dependencies are borrowed from the environment of ./run, so nothing large is fetched again.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
libraries=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
base=${VIRTUAL_ENV:?start this through ./run}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export PYTHONPYCACHEPREFIX=$scratch/bytecode

python - <<'END'
import numpy as np
from amwi_ros.demo import lesson, views
from amwi_ros.formats.image_files import write_image

photo, strokes = lesson()
write_image("photo.png", photo)
write_image("strokes.png", np.where(np.isin(strokes, (1, 255)), strokes, 0).astype(np.uint8))
write_image("other.png", views()["the other camera"])
END

without_checkout() { tr : '\n' <<<"${!1:-}" | { grep -vxF "$root" || true; } | { grep -vF "$base/colcon" || true; } | paste -sd:; }
for name in PATH PYTHONPATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH LD_LIBRARY_PATH; do
    export "$name=$(without_checkout $name)"
done
[[ $AMWI_ROS == wheels ]] && export LD_LIBRARY_PATH=$base/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# borrow NAME PATTERN: activate a new environment that links to the installed libraries, less those that match.
borrow() {
    python -m venv --without-pip $([[ $AMWI_ROS == sourced ]] && echo --system-site-packages) "$scratch/$1"
    export VIRTUAL_ENV=$scratch/$1 PATH=$scratch/$1/bin:$PATH
    ls "$libraries" | grep -vE "amwi_ros|$2" | sed "s|^|$libraries/|" | xargs -d '\n' ln -s -t "$VIRTUAL_ENV"/lib/python3*/site-packages
}

# Every committed file of the package must be in the copy that Python finds.
is_complete() {
    local package
    package=$(python -c 'import amwi_ros; print(amwi_ros.__path__[0])')
    [[ $package == "$scratch"/* ]]
    git -C "$root" ls-tree -r --name-only "$commit:amwi_ros" | (cd "$package" && xargs -d '\n' ls -L >/dev/null)
}

teaches_and_segments() {
    amwi teach photo.png --mask strokes.png --name motorcycle --memory "$1.amwi"
    amwi segment other.png --memory "$1.amwi" --out "$1-out"
    python - "$1-out" <<'END'
import sys
from pathlib import Path
from amwi_ros.formats.image_files import read_mask

mask = read_mask(next(Path(sys.argv[1]).rglob("other.png")))
assert mask[335, 330] == 1 and mask[470, 60] == 0, "the engine should be motorcycle, and the floor not"
END
}

with_pip() {
    unset PYTHONPATH
    borrow "$1" '^(rclpy|ros_|rosidl|ament|colcon)|_msgs'
    python -c 'import importlib.util as u; assert not u.find_spec("rclpy")'
    if [[ $1 == wheel ]]; then
        python -m pip wheel --quiet --no-deps --wheel-dir wheels ./source
        python -m pip install --quiet wheels/*.whl
    else
        python -m pip install --quiet "git+file://$scratch/source"
    fi
    rm -rf source
    is_complete
    teaches_and_segments "$1"
}

with_colcon() {
    borrow colcon '^$'
    python -m colcon build --base-paths source --cmake-args -Wno-dev
    rm -rf source build
    set +u
    source install/local_setup.bash
    set -u
    is_complete
    install/amwi_ros/lib/amwi_ros/demo --out colcon.png
    teaches_and_segments colcon
}

[[ $# -gt 0 ]] || set -- wheel git colcon
for way in "$@"; do
    git clone --quiet "$root" source
    commit=$(git -C source rev-parse HEAD)
    case $way in
        wheel | git) (with_pip "$way") ;;
        colcon) (with_colcon) ;;
        *) echo "unknown way to install: $way" >&2; exit 2 ;;
    esac
    echo "$way: works"
done
