import gzip

import pytest

from vitrail import InputError
from vitrail.formats.svg import render_svg

BLUE = (10, 60, 190, 255)


def svg(attributes, before=""):
    shape = f'<rect width="9" height="9" {attributes}/>'
    shape = f'<g fill="#0a3cbe" color="#0a3cbe" style="--own:#0a3cbe">{shape}</g>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9">{before}{shape}</svg>'


def colour_of(tmp_path, text):
    (tmp_path / "a.svg").write_text(text)
    return render_svg(tmp_path / "a.svg").getpixel((256, 256))


@pytest.mark.parametrize(
    ("attributes", "sheet"),
    [
        ('fill="var(--fill-0, #0a3cbe)"', ""),
        ('fill="var(--own, red)"', ""),
        ('fill="var(--a, var(--b, rgb(10, 60, 190)))"', ""),
        (
            'style="fill: var(--brand) !important"',
            ":root { --brand: #0a3cbe } @media print { :root { --brand: red } }",
        ),
        ('class="a"', "/* fill: x; */ .b { fill: red } .a { fill: color(srgb 0.0392 0.2353 0.745) }"),
        ('style="fill:#0a3cbe;fill:color(display-p3 0.04 0.24 0.75);fill-opacity:1;"', ""),
        ('fill="rgb(10 60 190 / 100%)"', ""),
        ('fill="hsl(223.3deg 90% 39.2%)"', ""),
        ('style="fill: light-dark(rgb(10, 60, 190), rgb(255, 255, 255))"', ""),
        ('fill="#0a3cbe icc-color(print, 1, 0.7, 0, 0)"', ""),
        ('fill="currentcolor" stroke="null"', ""),
    ],
)
def test_colours_come_out_as_in_a_browser(tmp_path, attributes, sheet):
    assert colour_of(tmp_path, svg(attributes, f"<style>{sheet}</style>")) == BLUE


def test_a_transparent_colour_stays_transparent(tmp_path):
    assert colour_of(tmp_path, svg('fill="transparent"'))[3] == 0


@pytest.mark.parametrize("colour", ["var(--elsewhere)", "bleu", "device-cmyk(1 0 0 0)", "var(--loop)"])
def test_a_colour_that_cannot_be_known_is_named(tmp_path, colour):
    with pytest.raises(InputError) as refusal:
        colour_of(tmp_path, svg(f'fill="{colour}" style="--loop:var(--loop)"'))
    assert f"a.svg cannot be read as SVG: the colour {colour!r}" in str(refusal.value)


def test_a_compressed_file_is_resolved_too(tmp_path):
    (tmp_path / "a.svgz").write_bytes(gzip.compress(svg('fill="var(--own)"').encode()))
    assert render_svg(tmp_path / "a.svgz").getpixel((256, 256)) == BLUE


def test_text_is_not_left_out_where_there_is_no_font(tmp_path, monkeypatch):
    resvg = pytest.importorskip("resvg_py")
    render = resvg.svg_to_bytes
    monkeypatch.setattr(
        resvg, "svg_to_bytes", lambda **options: render(**options | {"skip_system_fonts": True})
    )
    with pytest.raises(InputError, match="no font"):
        colour_of(tmp_path, svg("", "<text>30</text>"))
