import sys

from amwi_ros.nodes.segmenter import main

sys.exit(main())
