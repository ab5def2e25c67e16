"""Decoding of image files."""

from typing import Any

import image_files
import numpy as np
import oracle
from image_files import GREY, GREY_ALPHA, PALETTE, RGB, RGB_ALPHA, GifFrame, bmp, flat_jpeg, gif
from recorder import Cases
from values import F32, I32, STRING, U8, U16, Array, array, ramp, sample

OPS = ["DecodePng", "DecodeJpeg", "DecodeImage"]
PNG_CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGB_ALPHA: 4}
PNG_DEPTHS = {GREY: [1, 2, 4, 8, 16], PALETTE: [1, 2, 4, 8]}


def scalar(file: bytes) -> Array:
    return array(file, STRING)


def noise(*shape: int, high: int = 255) -> Array:
    return sample(U8, shape, 0, high)


def png(kind: int, depth: int, size: tuple[int, int] = (2, 3), **options: Any) -> bytes:
    samples = sample(I32, [*size, PNG_CHANNELS[kind]], 0, 2**depth - 1)
    samples[0, 0] = 1  # What the cases make transparent.
    if kind == PALETTE:
        options = {"PLTE": ramp(U8, [2**depth, 3]).tobytes(), **options}
    return image_files.png(samples, kind, depth, **options)


def jpeg(height: int, width: int, channels: int = 3, **options: Any) -> bytes:
    slopes = np.add.outer(np.arange(height) * 2, np.arange(width) * 5)[..., None]
    pixels = (slopes + noise(height, width, channels, high=40) * 2).astype(U8)
    file: bytes = oracle.run("EncodeJpeg", pixels, quality=70, **options)[0].item()
    return file


def frame(height: int, width: int, **options: Any) -> GifFrame:
    return GifFrame(noise(height, width, high=3), **options)


COLOURS = ramp(U8, [4, 3], 245).tobytes()


def record(cases: Cases) -> None:
    record_png(cases)
    record_jpeg(cases)
    record_short_jpeg(cases)
    record_gif(cases)
    record_bmp(cases)

    files = [png(RGB, 8), png(RGB, 16), jpeg(3, 2), gif([frame(2, 3)], COLOURS)]
    for file in files:
        cases.exact("DecodeJpeg", scalar(file), ratio=2)
        for dtype in [U8, U16]:
            cases.exact("DecodePng", scalar(file), dtype=dtype)
    for file in [*files, bmp(noise(2, 3, 3))]:
        for dtype in oracle.kernel_dtypes("DecodeImage", "dtype"):
            cases.exact("DecodeImage", scalar(file), dtype=dtype)
        for length in [3, 9, 20, 31, 40]:
            cases.fails("DecodeImage", scalar(file[:length]))
    for op in OPS:
        for contents in [scalar(b""), scalar(b"no image"), array([files[0]], STRING)]:
            cases.fails(op, contents)
        for channels in [-1, 2, 5, 2**32 + 3]:
            cases.fails(op, scalar(files[0]), channels=channels)
    cases.fails("DecodePng", scalar(files[0]), dtype=F32)


def record_png(cases: Cases) -> None:
    keys = {GREY: b"\0\1", RGB: b"\0\1" * 3, PALETTE: b"\x80\0"}
    for kind in PNG_CHANNELS:
        for depth in PNG_DEPTHS.get(kind, [8, 16]):
            files = [
                png(kind, depth),
                *([png(kind, depth, tRNS=keys[kind])] if kind in keys else []),
            ]
            for file in files:
                for channels in [0, 1, 3, 4]:
                    for dtype in [U8, U16] if depth in (4, 16) else [U8]:
                        cases.exact("DecodePng", scalar(file), channels=channels, dtype=dtype)
    for kind, depth in [(GREY, 1), (PALETTE, 2), (GREY_ALPHA, 16), (RGB, 8)]:
        for size in [(1, 1), (9, 5)]:
            cases.exact("DecodePng", scalar(png(kind, depth, size, interlaced=True)), dtype=U16)
    # The gamma counts when colours become grey. Text does not, even if it is damaged.
    for chunks in [{"gAMA": (45455).to_bytes(4, "big")}, {"sRGB": b"\0"}, {"zTXt": b"k\0\0bad"}]:
        for channels in [1, 3]:
            cases.exact("DecodePng", scalar(png(RGB, 8, (2, 3), **chunks)), channels=channels)
    cases.exact("DecodePng", scalar(png(PALETTE, 2, PLTE=b"one")))
    cases.exact("DecodePng", oracle.run("EncodePng", ramp(U8, [9, 11, 3]))[0])

    file = png(RGB, 8)
    cases.exact("DecodePng", scalar(file + b"more"))
    wrong_sum = file[:-13] + bytes([file[-13] ^ 1]) + file[-12:]
    for bad in [file[:-1], file[:-12], file[:-20], wrong_sum, png(RGB, 4), png(RGB, 8, WHAT=b"")]:
        cases.fails("DecodePng", scalar(bad))
    cases.fails("DecodePng", scalar(image_files.png(noise(2, 3, 1), PALETTE, 8)))


def record_jpeg(cases: Cases) -> None:
    colour = jpeg(17, 11)
    others = [jpeg(9, 5, 1), jpeg(9, 5, chroma_downsampling=False), jpeg(1, 1)]
    others += [jpeg(17, 11, progressive=True), jpeg(9, 5, 1, progressive=True)]
    for file in [colour, *others]:
        for channels in [0, 1, 3]:
            cases.exact("DecodeJpeg", scalar(file), channels=channels)
        for ratio in [2, 4, 8]:
            cases.exact("DecodeJpeg", scalar(file), ratio=ratio)
    for method in ["INTEGER_FAST", "INTEGER_ACCURATE"]:
        for fancy in [False, True]:
            cases.exact("DecodeJpeg", scalar(colour), dct_method=method, fancy_upscaling=fancy)
    cases.exact("DecodeJpeg", scalar(jpeg(2, 2, xmp_metadata="<skipped/>") + b"more"))
    # Adobe's marker tells CMYK from YCCK, and RGB from YCbCr.
    for components, transform in [(4, None), (4, 0), (4, 2), (3, 0), (3, 1)]:
        file = flat_jpeg(noise(2, 2, components), transform)
        cases.exact("DecodeJpeg", scalar(file), ratio=4)
        cases.exact("DecodeImage", scalar(file), channels=3)
    cases.fails("DecodeJpeg", scalar(flat_jpeg(noise(1, 1, 4))), channels=1)
    for channels in [0, 1, 3]:
        cases.fails("DecodeJpeg", scalar(flat_jpeg(noise(1, 1, 2))), channels=channels)
    cases.fails("DecodeJpeg", scalar(flat_jpeg(noise(1, 0, 3))))
    cases.fails("DecodeJpeg", scalar(colour), channels=4)
    cases.fails("DecodeJpeg", scalar(colour), dct_method="FLOAT")
    for ratio in [-1, 0, 3, 16]:
        cases.fails("DecodeJpeg", scalar(colour), ratio=ratio)


def record_short_jpeg(cases: Cases) -> None:
    whole = jpeg(64, 8, chroma_downsampling=False)
    short = scalar(whole[: (whole.index(b"\xff\xda") + len(whole)) // 2])
    cases.fails("DecodeJpeg", short)
    cases.fails("DecodeImage", short)
    for fraction in [-1.0, 0.0, 0.25]:
        cases.exact("DecodeJpeg", short, acceptable_fraction=fraction)
    for fraction in [0.75, 2.0]:
        cases.fails("DecodeJpeg", short, acceptable_fraction=fraction)
    cases.exact("DecodeJpeg", scalar(whole), acceptable_fraction=2.0, try_recover_truncated=True)
    # Each decoder has its own way to make up the rows that are lost.
    with cases.program():
        [image] = cases.shaped("DecodeJpeg", short, try_recover_truncated=True)
        cases.exact("Slice", image, [0, 0, 0], [16, 8, 3])
    progressive = jpeg(17, 11, progressive=True)
    cases.fails("DecodeJpeg", scalar(progressive[:-20]), acceptable_fraction=0.0)
    cases.shaped("DecodeJpeg", scalar(progressive[:-6]), try_recover_truncated=True)
    cases.fails("DecodeJpeg", scalar(whole[:10]), try_recover_truncated=True)


def record_gif(cases: Cases) -> None:
    animation = [
        frame(3, 4, top=1, transparent=2),
        frame(2, 2, top=1, left=1, palette=ramp(U8, [8, 3]).tobytes()),
        frame(4, 5, transparent=0),
        frame(3, 3, top=2, left=3),
        frame(1, 1, top=9, left=9),
    ]
    for frames in [animation, [frame(11, 2, interlaced=True)], [frame(1, 1)]]:
        for expand in [True, False]:
            cases.exact("DecodeImage", scalar(gif(frames, COLOURS)), expand_animations=expand)
    cases.exact("DecodeImage", scalar(gif([frame(2, 2, palette=COLOURS)], b"")), channels=3)
    for op in ["DecodePng", "DecodeJpeg"]:
        cases.fails(op, scalar(gif(animation, COLOURS)))
    for channels in [1, 4]:
        cases.fails("DecodeImage", scalar(gif(animation, COLOURS)), channels=channels)
    for bad in [
        gif([], COLOURS),
        gif([frame(2, 0)], COLOURS),
        gif([frame(3, 4)], b""),
        gif([frame(3, 4)], COLOURS[:6]),
    ]:
        cases.fails("DecodeImage", scalar(bad))


def record_bmp(cases: Cases) -> None:
    for depth in [1, 3, 4]:
        for channels in [0, 3, 4]:
            for top_down in [False, True]:
                file = bmp(noise(2, 3, depth), top_down)
                cases.exact("DecodeImage", scalar(file), channels=channels)
    file = bmp(noise(2, 3, 3))
    for bad in [
        file[:-1],
        file + b"\0",
        *(bmp(noise(*s)) for s in [(2, 2, 2), (0, 2, 3), (2, 0, 3)]),
    ]:
        cases.fails("DecodeImage", scalar(bad))
    cases.fails("DecodeImage", scalar(file), channels=1)
    for op in ["DecodePng", "DecodeJpeg"]:
        cases.fails(op, scalar(file))
