"""PDF and TIFF pages, as pictures and as models."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter
from support.batch import models_folder, records, run, scene

import vitrail
from vitrail.core.image import as_rgb
from vitrail.core.pages import pages_of
from vitrail.recognition.sources import read_model
from vitrail.report.page import write_report

SCENES = [scene(("flag", 20, 30, 64)), scene(), scene(("arrow", 130, 40, 80))]
# A blue square with a white arrow, 20 points wide, with its top left corner at 100, 72 of a letter page.
SIGN = "0.04 0.24 0.75 rg 100 700 20 20 re f 1 g 110 718 m 117 710 l 112 710 l 112 703 l 108 703 l 108 710 l "
SIGN += "103 710 l f"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scanned(name, scenes=SCENES):
    first, *rest = map(Image.fromarray, scenes)
    first.save(name, save_all=True, append_images=rest, resolution=200)
    return name


def drawn(name, content=SIGN, page="/MediaBox [0 0 612 792]"):
    """A PDF of one page. PDFium rebuilds the table of objects that it lacks."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R {page} /Contents 4 0 R >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    Path(name).write_text(f"%PDF-1.4\n{body}trailer << /Root 1 0 R >>\n%%EOF\n")
    return Path(name)


@pytest.mark.parametrize("name", ["doc.pdf", "doc.tif"])
def test_every_page_is_searched_and_named_in_every_output(name, capsys):
    command = "find", models_folder(Path("models")), scanned(name), "--out", "out"
    assert run(*command) == 0
    assert f"{name} page 3" in capsys.readouterr().out
    lines = records(Path("out/detections.jsonl").read_text())
    found = [(line["page"], [each["name"] for each in line["detections"]]) for line in lines]
    assert found == [(1, ["flag"]), (2, []), (3, ["arrow"])]
    assert lines[0].get("dpi") == (200 if name == "doc.pdf" else None)
    assert lines[0]["detections"][0]["xyxy"] == pytest.approx([20, 30, 84, 94], abs=2)
    assert run(*command, "--format", "csv") == 0
    assert "3 from an earlier run" in capsys.readouterr().err
    rows = csv.DictReader(Path("out/detections.csv").read_text().splitlines())
    assert [row["page"] for row in rows] == ["1", "3"]
    assert run(*command, "--format", "coco") == 0
    images = json.loads(Path("out/annotations.json").read_text())["images"]
    assert [(each["file_name"], each["page"]) for each in images] == [
        (f"doc-p000{n}.png", n) for n in (1, 2, 3)
    ]
    assert Path("out/annotated/doc-p0003.jpg").is_file()


@pytest.mark.parametrize("name", ["doc.pdf", "doc.tif"])
def test_in_python_results_hold_their_page_and_none_is_passed_over(name):
    library = vitrail.Library.from_folder(models_folder(Path("models")))
    results = list(library.find_all(scanned(name)))
    assert [(found.page, found.names) for found in results] == [(1, ["flag"]), (2, []), (3, ["arrow"])]
    assert results[2].draw()[50, 150:160].tolist() != results[0].draw()[50, 150:160].tolist()
    assert vitrail.Detections.from_dict(results[2].to_dict()).page == 3
    write_report("report.html", library, results)
    assert '"page": 3' in Path("report.html").read_text()
    assert library.find(vitrail.Page(name, 3)).page == 3
    with pytest.raises(vitrail.InputError, match=r"has 3 pages.*find_all"):
        library.find(name)
    with pytest.raises(vitrail.InputError, match="has no page 4"):
        library.find(vitrail.Page(name, 4))


def test_a_page_is_drawn_at_the_stated_resolution_as_a_viewer_turns_it():
    assert as_rgb(drawn("a.pdf")).shape == (2200, 1700, 3)
    picture = as_rgb(vitrail.Page(drawn("b.pdf", page="/MediaBox [0 0 612 792] /Rotate 90"), 1, dpi=72))
    assert picture.shape == (612, 792, 3)
    assert [picture[0, 0].tolist(), picture[101, 701].tolist()] == [[255] * 3, [10, 61, 191]]


def test_a_huge_page_is_fitted_to_the_limit_or_refused():
    (page,) = pages_of(drawn("roll.pdf", page=f"/MediaBox [0 0 {36 * 72} {120 * 72}]"))
    assert page.dpi == 166
    for huge in vitrail.Page("roll.pdf", 1, 200), drawn("vast.pdf", page="/MediaBox [0 0 14400 14400]"):
        with pytest.raises(vitrail.InputError, match=r"past the limit.*lower dpi"):
            as_rgb(huge)


@pytest.mark.parametrize("paper", ["", "1 g 0 0 612 792 re f "])
def test_a_small_drawing_on_a_large_page_is_a_sharp_model(paper):
    model = drawn("sign.pdf", paper + SIGN)
    assert 500 < len(read_model(vitrail.Page(model, 1))) < 600
    found = vitrail.find(model, vitrail.Page(drawn("plan.pdf"), 1, dpi=144), area=(0, 0, 400, 400))
    assert found.names == ["sign"]
    assert found.xyxy[0] == pytest.approx([200, 144, 240, 184], abs=1.5)


def test_a_model_can_be_cut_from_a_page_and_a_miss_explained_on_one(capsys):
    assert run("find", scanned("doc.pdf"), "doc.pdf", "--page", 3, "--box", 120, 30, 220, 130) == 0
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()[1:-1]] == ["3"]
    assert (
        run("explain", models_folder(Path("models")), "doc.pdf", "--name=flag", "--page=1", "--out=out") == 0
    )
    assert Path("out/doc-p0001.pdf.explained.png").is_file()


def test_a_thumbnail_or_overview_is_no_page():
    with Path("a.tif").open("w+b") as stream, AppendingTiffWriter(stream) as tiff:
        for level, kind in (10, 0), (20, 1), (30, 0):
            Image.new("L", (4, 4), level).save(tiff, "TIFF", tiffinfo={254: kind})
            tiff.newFrame()
    assert [as_rgb(page)[0, 0, 0] for page in pages_of(Path("a.tif"))] == [10, 30]


@pytest.mark.parametrize("name", ["doc.pdf", "doc.tif"])
def test_a_cut_off_document_is_named(name, capsys):
    whole = Path(scanned(name)).read_bytes()
    Path(name).write_bytes(whole[: len(whole) // 2])
    assert run("segment", name, "--out", "out", "--method", "felzenszwalb") == 1
    assert f"vitrail: {name} " in capsys.readouterr().err


def test_threads_may_draw_pages_at_once():
    pages = pages_of(Path(scanned("doc.pdf"))) * 20
    with ThreadPoolExecutor(4) as pool:
        assert all(map(np.array_equal, pool.map(as_rgb, pages), map(as_rgb, pages)))
