"""SVG drawings as pixels, through resvg.

resvg paints black, without a word, whatever colour it cannot parse, and it knows neither CSS's variables nor
its newer colours. Design tools write both, so they are resolved here first.
"""

import functools
import gzip
import importlib.util
import io
import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from PIL import Image

from vitrail.core.errors import InputError, MissingExtraError
from vitrail.core.files import PathLike

SVG_SUFFIXES = frozenset({".svg", ".svgz"})
SIDE = 512  # pixels along the longer side, whatever size the file states
CSS_DPI = 96
MAX_SVG_BYTES = 64 << 20  # unpacked
MAX_SUBSTITUTIONS = 32  # in one value, so that variables which name each other end

_NAMESPACE = "http://www.w3.org/2000/svg"
_GZIP_MARK = b"\x1f\x8b"
_COLOUR_PROPERTIES = ("fill", "stroke", "color", "stop-color", "flood-color", "lighting-color")
_NO_COLOUR = re.compile(r"url\(.*|none|inherit|context-fill|context-stroke", re.DOTALL)
_UNSET = ("", "null", "undefined", "nan", "initial", "unset", "revert")  # Browsers pass these over.
_DECLARATION = re.compile(r"(?<![\w-])([\w-]+)\s*:\s*([^;{}]*?)\s*(?:!important\s*)?(?=;|}|$)")
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_ARGUMENT = r"(?:[^()]|\((?:[^()]|\([^()]*\))*\))*"  # with parentheses up to two deep
_VARIABLE = re.compile(rf"var\(\s*(--[\w-]+)\s*(?:,({_ARGUMENT}))?\)")
_LIGHT_DARK = re.compile(rf"light-dark\(((?:[^(),]|\([^()]*\))*),{_ARGUMENT}\)")
_PRINT_COLOUR = re.compile(r"\s*icc-color\(.*\)")  # follows the same colour in sRGB


def render_svg(path: PathLike) -> Image.Image:
    """The drawing on a transparent background."""
    if not importlib.util.find_spec("resvg_py"):
        raise MissingExtraError(f"{path}, as an SVG file,", "svg")
    try:
        root = _parsed(Path(path))
        _resolve_colours(root)
        has_text = any("".join(text.itertext()).strip() for text in root.iterfind(".//{*}text"))
        if has_text and not _probe('<text y="9">W</text>').getbbox():
            raise ValueError("it holds text, and this machine has no font: turn the text into paths")
        folder = str(Path(path).absolute().parent)
        return _rendered(ElementTree.tostring(root, "unicode"), width=SIDE, height=SIDE, resources_dir=folder)
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{path}, as an SVG file,", "svg") from error
    except (OSError, EOFError, ValueError, LookupError, RecursionError, ElementTree.ParseError) as error:
        raise InputError(f"{path} cannot be read as SVG: {error}") from error


def _parsed(path: Path) -> Element:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MARK) else file
        content = stream.read(MAX_SVG_BYTES + 1)
    if len(content) > MAX_SVG_BYTES:
        raise ValueError(f"it is past the limit of {MAX_SVG_BYTES >> 20} MiB")
    return ElementTree.fromstring(content)


def _resolve_colours(root: Element) -> None:
    """A style sheet's variables hold everywhere, at their first value. An element's hold below it."""
    sheets = root.findall(".//{*}style")
    variables: dict[str, str] = {}
    for sheet in sheets:
        sheet.text = _COMMENT.sub("", sheet.text or "")
        variables = dict(reversed(_DECLARATION.findall(sheet.text))) | variables
    for sheet in sheets:
        sheet.text = _resolved_style(sheet.text or "", variables)
    _resolve_element(root, variables)


def _resolve_element(element: Element, variables: Mapping[str, str]) -> None:
    style = _COMMENT.sub("", element.get("style", ""))
    variables = {
        **variables,
        **{name: value for name, value in _DECLARATION.findall(style) if name[:2] == "--"},
    }
    for name, value in list(element.attrib.items()):
        if name == "style":
            element.set(name, _resolved_style(style, variables))
        elif name in _COLOUR_PROPERTIES or "var(" in value:
            element.set(name, _resolved(name, value, variables))
    for child in element:
        if not child.tag.endswith(("animate", "set", "animateTransform", "animateMotion")):  # fill="freeze"
            _resolve_element(child, variables)


def _resolved_style(style: str, variables: Mapping[str, str]) -> str:
    previous: re.Match[str] | None = None

    def rewritten(declaration: re.Match[str]) -> str:
        nonlocal previous
        name, value = declaration.groups()
        follows = previous and previous[1] == name and "}" not in style[previous.end() : declaration.start()]
        if previous and follows and value.startswith("color("):  # Figma gives the colour in sRGB just before.
            value = previous[2]
        previous = declaration
        if name.startswith("--") or not (name in _COLOUR_PROPERTIES or "var(" in value):
            return declaration[0]
        return f"{name}:{_resolved(name, value, variables)}" + " !important" * ("!" in declaration[0])

    return _DECLARATION.sub(rewritten, style)


def _resolved(name: str, value: str, variables: Mapping[str, str]) -> str:
    for _ in range(MAX_SUBSTITUTIONS):
        if not (use := _VARIABLE.search(value)) or (meaning := variables.get(use[1], use[2])) is None:
            break
        value = value[: use.start()] + meaning.strip() + value[use.end() :]
    if name not in _COLOUR_PROPERTIES:
        return value
    return _plain_colour(_LIGHT_DARK.sub(r"\1", _PRINT_COLOUR.sub("", value)).strip())


@functools.lru_cache(maxsize=4096)
def _plain_colour(colour: str) -> str:
    """A colour in a form that resvg reads."""
    if colour.lower() in _UNSET:
        return "inherit"
    if colour.lower() in ("currentcolor", "none"):
        return "currentColor" if colour.lower() == "currentcolor" else "none"
    if _NO_COLOUR.fullmatch(colour) or re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", colour):
        return colour
    # A stroke that resvg cannot parse is left out, so this tells what it reads.
    line = Element("path", {"d": "M0 0H9", "stroke": colour, "stroke-width": "9"})
    if _probe(ElementTree.tostring(line, "unicode")).getbbox():
        return colour
    from coloraide import Color

    try:
        return str(Color(colour).convert("srgb").to_string(hex=True, fit="clip"))
    except ValueError:
        raise ValueError(f"the colour {colour!r} is not known: write it as #rrggbb") from None


def _probe(content: str) -> Image.Image:
    return _rendered(
        f'<svg xmlns="{_NAMESPACE}" width="9" height="9">{content}</svg>', fonts="<text" in content
    )


def _rendered(svg: str, *, fonts: bool = True, **options: object) -> Image.Image:
    import resvg_py

    png = resvg_py.svg_to_bytes(svg_string=svg, dpi=CSS_DPI, skip_system_fonts=not fonts, **options)
    return Image.open(io.BytesIO(png))
