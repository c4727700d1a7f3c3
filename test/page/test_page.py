"""Teaching on the page, in Chromium, against the real node."""

import io

import av
import numpy as np
import pytest
from page_tools import (
    AROUND_THE_BOX,
    BOX,
    ENGINE,
    FLOOR,
    HIGH_BOX,
    OFF_THE_BIKE,
    ON_THE_BIKE,
    answer,
    classes,
    drag,
    draw,
    expect,
    found,
    lessons,
    newest_lesson,
    on_screen,
    row,
    teach,
    teach_box,
    teach_swatch,
    tinted,
)
from PIL import ExifTags, Image


def marked(lesson, *places):
    return [lesson.mask[y, x] for x, y in places]


def test_strokes_are_previewed_and_stored_only_when_taught(page, robot):
    expect(page.locator("#rate")).to_contain_text("masks a second")
    draw(page, ON_THE_BIKE)
    draw(page, OFF_THE_BIKE, button="right")
    expect(page.locator("#hint")).to_contain_text("Give it a name")
    expect(page.locator("#teach")).to_be_disabled()
    page.fill("#name", "bike")
    robot.wait_until(lambda: tinted(page, robot.photo, *ENGINE) and not tinted(page, robot.photo, *FLOOR), "a preview")
    assert lessons(robot) == 0

    teach(page, "Anything of its kind")
    assert (lessons(robot), found(robot, *ENGINE), found(robot, *FLOOR)) == (1, "bike", "background")
    assert (robot.call("describe").exact, marked(newest_lesson(robot), BOX)) == ([], [255])
    expect(row(page, "bike").locator(".count")).to_have_text("1 lesson")
    expect(page.locator(".label").first).to_contain_text("bike")
    assert tinted(page, robot.photo, *ENGINE)


def test_a_frozen_picture_is_encoded_while_the_user_aims_and_a_box_teaches_the_whole_thing(page, robot):
    with page.expect_response("**/api/prepare", timeout=180_000) as prepared:
        page.click("#freeze")
    assert prepared.value.ok
    drag(page, AROUND_THE_BOX[::-1])
    page.fill("#name", "box")
    teach(page, "Only this very one")
    lesson = newest_lesson(robot)
    assert np.array_equal(lesson.image, robot.photo)
    assert np.sum(lesson.mask[182:280, 612:688] == 1) / np.sum(lesson.mask > 0) > 0.9 and lesson.mask.sum() > 3500
    assert [found(robot, *place) for place in (BOX, ENGINE, FLOOR)] == ["box", "background", "background"]
    expect(row(page, "box").locator(".exact")).to_have_value("true")
    row(page, "box").locator(".exact").select_option("false")
    robot.wait_until(lambda: robot.call("describe").exact == [], "the class to become a kind")


def test_taps_on_a_tablet_outline_several_things_and_a_known_class_is_not_asked_about(page, robot):
    teach_swatch(robot, "box")
    page.set_viewport_size({"width": 768, "height": 1024})
    row(page, "box").locator(".pick").tap()
    page.touchscreen.tap(*on_screen(page, *BOX))
    page.touchscreen.tap(*on_screen(page, 635, 250))  # the first was on its sticker
    page.tap("#another")
    page.touchscreen.tap(*on_screen(page, *HIGH_BOX))
    expect(page.locator("#hint")).to_contain_text("would cover", timeout=180_000)
    teach(page)
    assert marked(newest_lesson(robot), BOX, (668, 200), HIGH_BOX, ENGINE, FLOOR) == [1, 1, 1, 0, 0]


def test_a_click_takes_away_from_an_outline(page, robot):
    wheel = (640, 400)
    drag(page, [(115, 80), (690, 455)])
    drag(page, [wheel], button="right")
    page.fill("#name", "bike")
    teach(page, "Anything of its kind")
    assert robot.outline(robot.photo, (115, 80, 690, 455))[wheel[::-1]]
    assert marked(newest_lesson(robot), ENGINE, wheel) == [1, 0]


def upload(page, picture, **options):
    content = io.BytesIO()
    picture.save(content, **options)
    page.set_input_files("#file", {"name": "photo", "mimeType": "image/*", "buffer": content.getvalue()})


def test_a_phone_photo_is_taught_upright_and_another_file_is_refused(page, robot):
    page.set_input_files("#file", {"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"cup, bowl"})
    expect(page.locator("#toast")).to_contain_text("not a picture")
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    upload(page, Image.fromarray(np.rot90(robot.photo)).resize((3000, 4446)), format="JPEG", exif=tags, quality=100)
    expect(page.locator("#mode")).to_have_text("Frozen")
    draw(page, ON_THE_BIKE)
    draw(page, OFF_THE_BIKE, button="right")
    page.fill("#name", "bike")
    teach(page, "Anything of its kind")
    assert (newest_lesson(robot).image.shape, found(robot, *ENGINE)) == ((1727, 2560, 3), "bike")


def test_a_cut_out_needs_no_marks(page, robot):
    alpha = np.zeros((120, 100), np.uint8)
    alpha[20:100, 18:80] = 255
    upload(page, Image.fromarray(np.dstack([robot.photo[170:290, 600:700], alpha])), format="PNG")
    expect(page.locator("#hint")).to_contain_text("Give it a name")
    page.fill("#name", "box")
    teach(page, "Anything of its kind")
    assert np.array_equal(newest_lesson(robot).mask, alpha > 0)


def test_a_second_camera_that_sends_h264_is_taught_from(page, robot):
    from sensor_msgs.msg import CompressedImage

    mirrored, encoder = robot.photo[:, :0:-1].copy(), av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width, encoder.pix_fmt, encoder.options = 500, 740, "yuv420p", {"tune": "zerolatency"}
    video = {"format": "h264", "data": bytes(encoder.encode(av.VideoFrame.from_ndarray(mirrored, "rgb24"))[0])}
    camera = robot.node.create_publisher(CompressedImage, robot.call("describe").image_topics[1], 1)
    timer = robot.node.create_timer(0.5, lambda: camera.publish(CompressedImage(header=robot.header(), **video)))
    try:
        page.select_option("#camera", index=1)
        page.check("#brush")
        page.click("#freeze")
    finally:
        timer.cancel()
    draw(page, ON_THE_BIKE)
    page.fill("#name", "bike")
    teach(page, "Anything of its kind")
    assert np.abs(newest_lesson(robot).image.astype(int) - mirrored).mean() < 8


def label_of_the_box(page):
    """Freeze the frame, and return the label over the object at BOX."""
    expect(page.locator(".label").first).to_be_visible()
    page.click("#freeze")
    x, y = on_screen(page, 600, 160)
    return min(page.locator(".label").all(), key=lambda one: np.hypot((b := one.bounding_box())["x"] - x, b["y"] - y))


@pytest.mark.flaky(reruns=2)  # which of the shelf's boxes has the nearest label may depend on the frame that is frozen
def test_one_tap_says_not_this(page, robot):
    teach_box(robot, "box")
    label = label_of_the_box(page)
    assert 50 < int(label.locator(".correct").inner_text().removeprefix("box").strip(" %\n")) <= 100
    label.locator(".deny").tap()
    expect(page.locator("#toast")).to_contain_text("Corrected “box”")
    lesson = newest_lesson(robot)
    assert (lesson.labels, marked(lesson, BOX, ENGINE)) == ({1: "box"}, [0, 255])


def test_on_a_phone_no_label_hides_another_or_leaves_the_picture(page, robot):
    page.set_viewport_size({"width": 390, "height": 844})
    mask = np.zeros((500, 741), np.uint8)
    mask[190:270, 618:680], mask[35:95, 532:588], mask[430:] = 1, 2, 3
    robot.teach(robot.photo, mask, {1: "a large cardboard box", 2: "a smaller cardboard box", 3: "floor"})
    expect(page.locator(".label", has_text="large").first).to_be_visible()
    page.click("#freeze")
    covered, stage = np.zeros((844, 390), int), page.locator("#stage").bounding_box()
    for box in (label.bounding_box() for label in page.locator(".label:visible").all()):
        assert stage["x"] <= box["x"] <= stage["x"] + stage["width"] - box["width"] + 1
        covered[
            int(box["y"]) + 1 : int(box["y"] + box["height"]), int(box["x"]) + 1 : int(box["x"] + box["width"])
        ] += 1
    assert (covered.max(), page.locator(".label:visible").count() >= 3) == (1, True)


def test_a_found_object_is_given_the_right_name(page, robot):
    teach_swatch(robot, "crate")
    teach_box(robot, "box")
    expect(page.locator(".label", has_text="box").first).to_be_visible()
    label_of_the_box(page).locator(".correct").tap()
    answer(page, "crate")
    expect(page.locator("#toast")).to_contain_text("Taught “crate”")
    lesson = newest_lesson(robot)
    assert set(lesson.labels.values()) == {"box", "crate"}
    assert [lesson.labels.get(value) for value in marked(lesson, BOX, ENGINE)] == ["crate", None]


def test_marks_can_be_taken_back(page, robot):
    page.fill("#name", "bike")
    draw(page, ON_THE_BIKE)
    expect(page.locator("#mode")).to_contain_text("Preview")
    page.click("#back")
    expect(page.locator("#mode")).to_have_text("Frozen")
    expect(page.locator("#teach")).to_be_disabled()
    assert not tinted(page, robot.photo, *ENGINE)
    page.keyboard.press("Escape")
    expect(page.locator("#mode")).to_have_text("Live")
    assert lessons(robot) == 0


def test_none_here_ends_a_false_alarm(page, robot):
    close_up, mask = robot.photo[:120, 500:700].copy(), np.zeros((120, 200), np.uint8)
    mask[35:95, 32:88] = 1
    robot.teach(close_up, mask, {1: "box"})
    alarm = robot.segment(robot.photo).mask > 0
    assert alarm.sum() > 1000
    row(page, "box").locator(".pick").click()
    page.click("#none")
    expect(page.locator("#hint")).to_contain_text("no “box” anywhere")
    teach(page)
    assert (lessons(robot), newest_lesson(robot).labels) == (2, {1: "box"})
    assert (robot.segment(robot.photo).mask[alarm] == 0).mean() >= 0.9


def test_none_here_is_one_mode_that_drawing_ends_and_it_loses_no_stroke(page, robot):
    teach_swatch(robot, "bike")
    row(page, "bike").locator(".pick").click()
    draw(page, ON_THE_BIKE)
    page.click("#none")
    expect(page.locator("#mode")).to_have_text("None here")
    draw(page, OFF_THE_BIKE, button="right")
    expect(page.locator("#none")).to_have_attribute("aria-pressed", "false")
    teach(page)
    assert marked(newest_lesson(robot), ON_THE_BIKE[1], OFF_THE_BIKE[1], BOX) == [1, 0, 255]


def test_the_name_background_is_explained_and_its_lesson_is_listed(page, robot):
    teach_swatch(robot, "box")
    expect(row(page, "box")).to_be_visible()
    expect(row(page, "background")).to_be_hidden()
    draw(page, OFF_THE_BIKE)
    page.fill("#name", " BackGround")
    expect(page.locator("#hint")).to_contain_text("means none of the classes")
    expect(page.locator("#teach")).to_have_text("Teach as background")
    teach(page)
    expect(row(page, "background").locator(".count")).to_have_text("1 lesson")
    expect(row(page, "background")).to_be_visible()


def test_a_refused_lesson_says_why_in_plain_words_and_keeps_the_strokes(page, robot):
    draw(page, OFF_THE_BIKE, button="right")
    expect(page.locator("#hint")).to_contain_text("Mark the thing itself")
    draw(page, ON_THE_BIKE)
    page.fill("#name", "x" * 200)
    page.click("#teach")
    answer(page, "Anything of its kind")
    expect(page.locator("#toast")).to_contain_text("That name is too long")
    page.fill("#name", "bike")
    teach(page, "Anything of its kind")
    assert (classes(robot), found(robot, *ENGINE)) == (["bike"], "bike")


def test_a_shortcut_after_a_click_is_the_shortcut(page):
    for control in ("#peek", "#brush", "#size", "#not-it"):
        page.click(control)
        page.keyboard.press("Space")
        expect(page.locator("#mode")).to_have_text("Frozen")
        page.keyboard.press("Space")
        expect(page.locator("#freeze")).to_have_text("Freeze")
        expect(page.locator("#freeze")).to_be_enabled()
    page.focus("#peek")  # as by Tab
    page.keyboard.press("Space")
    expect(page.locator("#peek")).to_have_attribute("aria-pressed", "true")


def test_a_pinch_zooms_and_leaves_no_mark_and_marks_then_land_where_they_are_made(page, robot):
    page.check("#brush")
    touch, (x, y) = page.context.new_cdp_session(page), on_screen(page, *ENGINE)
    width = page.locator("#canvas").bounding_box()["width"]
    for kind, spreads in (
        ("Start", [-40]),
        ("Start", [-40, 40]),
        ("Move", [-80, 80]),
        ("Move", [-120, 120]),
        ("End", []),
    ):
        fingers = [{"x": x + spread, "y": y, "id": finger} for finger, spread in enumerate(spreads)]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    expect(page.locator("#fit")).to_be_visible()
    assert np.allclose(page.locator("#canvas").bounding_box()["width"] / width, 3, atol=0.05)
    assert np.allclose(on_screen(page, *ENGINE), (x, y), atol=25)
    expect(page.locator("#back")).to_be_disabled()
    page.touchscreen.tap(*on_screen(page, 360, 300))
    page.fill("#name", "engine")
    teach(page, "Anything of its kind")
    assert np.allclose(np.argwhere(newest_lesson(robot).mask == 1).mean(0), (300, 360), atol=1.5)
    page.click("#fit")
    assert page.locator("#canvas").bounding_box()["width"] == width
