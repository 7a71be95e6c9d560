"""The report, in headless Chromium."""

import base64
import io

import numpy as np
import pytest
from PIL import Image
from support.batch import detection, detections, model, scene

from vitrail import Library
from vitrail.recognition.tracking import link
from vitrail.report import page as pages
from vitrail.report.evidence import evidence_of, model_tile
from vitrail.report.page import reporting, write_report

MARKUP = '<b>x</script><img src=x onerror="document.title=1">{{7*7}}'
PICTURE = scene(("flag", 20, 30, 64), ("arrow", 130, 40, 96))
FOUND = detections(
    detection("flag", 20, 30, 64, 0.9, runner_up=(MARKUP, 0.25)),
    detection(MARKUP, 130, 40, 96, 0.6, model=1),
    picture=PICTURE,
    source=f"{MARKUP}.png",
)


@pytest.fixture(scope="module")
def library():
    return Library({"flag": model("flag"), MARKUP: model("arrow")})


@pytest.fixture
def visit(browser, tmp_path):
    """Opens the report, and at the end checks that it raised no error and fetched nothing."""
    page = browser.new_page()
    troubles = []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda sent: sent.url.endswith("report.html") or troubles.append(sent.url))
    yield lambda: page.goto((tmp_path / "report.html").as_uri()) and page
    page.close()
    assert not troubles


def names(page):
    return page.locator("#items header .name").all_inner_texts()


def decoded(text):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(text))), int)


def test_a_crop_is_rectified_onto_its_model(library):
    turned = detections(detection("flag", 30, 220, 64, angle=-90))
    (detail,) = evidence_of(np.rot90(PICTURE).copy(), turned, library.models)["details"]
    tile = decoded(model_tile(library.models[0]))
    assert np.abs(decoded(detail["crop"]) - tile[..., :3])[tile[..., 3] == 255].mean() < 10
    ((in_model, in_scene),) = detail["regions"]
    assert in_model == in_scene


def test_a_card_shows_the_evidence_and_names_stay_text(library, visit, tmp_path):
    write_report(tmp_path / "report.html", library, [FOUND, detections(picture=scene())])
    page = visit()
    assert page.inner_text("#totals") == "2 detections in 2 pictures"
    assert names(page) == ["flag", MARKUP]
    assert (page.title(), page.locator("b").count()) == ("vitrail report", 0)
    card = page.locator("#items .detection").first
    assert card.locator(".rival").inner_text().split("\n") == ["Runner-up", MARKUP, "0.25"]
    in_model, in_crop = (shape.get_attribute("stroke") for shape in card.locator("polygon[stroke]").all())
    assert in_model == in_crop
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    card.click()
    assert (
        page.locator("dialog .picture polygon[stroke]").get_attribute("points").startswith("20.0 30.0 84.0")
    )
    page.keyboard.press("Escape")
    page.select_option("#view", "pictures")
    assert page.locator("#items polygon[stroke]").count() == 2
    page.select_option("#view", "empty")
    assert page.inner_text("#items") == "picture 2"


def test_ten_thousand_detections_can_be_filtered_and_paged(library, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "PREVIEW_BYTES", 1 << 16)
    evidence = evidence_of(PICTURE, FOUND, library.models)
    evidence["details"] *= 10
    with reporting(tmp_path / "report.html", library.models) as report:
        for number in range(500):
            record = detections(*FOUND.items * 10, source=f"{number:03}.png").to_dict()
            report.add(record, evidence)
    page = visit()
    assert page.inner_text("#range").endswith("60 of 10,000")
    assert page.evaluate("document.querySelectorAll('*').length") < 3000
    assert len(page.evaluate("pictures[0].preview")) < len(evidence["preview"])
    page.click("#next")
    assert page.inner_text("#range").startswith("61")
    page.select_option("#order", "weakest")
    assert set(names(page)) == {MARKUP}
    page.fill("#confidence", "0.7")
    assert set(names(page)) == {"flag"}
    assert page.locator(".count").all_inner_texts() == ["5000", "0 of 5000"]
    page.fill("#confidence", "0")
    page.get_by_label("flag").uncheck()
    page.fill("#search", "499")
    assert names(page) == [MARKUP] * 10


def test_a_crowded_picture_has_outlines_that_name_themselves_and_no_captions(library, visit, tmp_path):
    crowd = (detection("flag", 10 * (n % 20), 10 * (n // 20), 8) for n in range(200))
    write_report(tmp_path / "report.html", library, [detections(*crowd, picture=PICTURE), FOUND])
    page = visit()
    page.select_option("#view", "pictures")
    assert page.locator("#items .crowded polygon > title").all_text_contents() == ["flag 0.90"] * 200
    assert page.locator("#items text").count() == len(FOUND)


def test_a_video_shows_each_object_once_and_omissions_are_told(library, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MAX_DETECTIONS", 3)
    frames = [
        detections(detection(confidence=sure), source="a.mp4", frame=n, time=n)
        for n, sure in enumerate([0.6, 0.9, 0.7, 0.7])
    ]
    with reporting(tmp_path / "report.html", library.models) as report:
        for found in frames:
            record = found.to_dict()
            record["detections"][0]["track"] = 1
            report.add(record, evidence_of(PICTURE, found, library.models))
        report.add_tracks("a.mp4", link(frames))
        report.add_failure(MARKUP)
    page = visit()
    assert page.locator("#items .detection > small").all_inner_texts() == ["a.mp4, frame 1 (1.0 s), track 1"]
    page.uncheck("#once")
    assert len(names(page)) == 3
    assert "1 picture had to be left out" in page.inner_text("#omitted")
    assert page.text_content("#failures li") == MARKUP
