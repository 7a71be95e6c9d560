"""What a file's name says that it is."""


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


TIFF_SUFFIXES = _suffixes("tif tiff")
# These are listed even without their decoder, so that they are reported and not passed over.
HEIC_SUFFIXES = _suffixes("heic heif hif")
PICTURE_SUFFIXES = (
    _suffixes(
        "apng avif bmp dib gif j2k jfif jp2 jpe jpeg jpf jpg jpx mpo pbm pcx pgm png pnm ppm qoi tga webp"
    )
    | TIFF_SUFFIXES
    | HEIC_SUFFIXES
)
ANIMATION_SUFFIXES = _suffixes("apng avif gif png webp")  # pictures that may hold one
PDF_SUFFIXES = _suffixes("pdf")
VIDEO_SUFFIXES = _suffixes(
    "264 265 3g2 3gp asf avi dav divx dv f4v flv h264 h265 hevc ivf m1v m2t m2ts m2v m4v mj2 mjpeg mjpg mkv "
    "mov mp4 mpe mpeg mpg mts mxf nut ogv qt rm rmvb tod ts vob webm wmv wtv y4m"
)
RAW_SUFFIXES = _suffixes(
    "3fr arw cr2 cr3 crw dcr dng erf gpr iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f"
)
# Pictures and videos that a folder may hold, and that are not read from it.
UNREAD_SUFFIXES = RAW_SUFFIXES | _suffixes(
    "ai ari bpg braw cdr cine crm czi dcm dds djvu dpx dwg dxf emf eps exr fits hdr icns ico insp insv jxl "
    "jxr lif lrv nd2 ndpi ps psb psd r3d svg svgz svs swf wdp wmf xcf"
)
