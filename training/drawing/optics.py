"""What light, wear and a camera do to a picture. Layers are premultiplied float32 RGBA, from 0 to 255."""

import cv2
import numpy as np

from training.drawing.chance import log_uniform, one_of


def smooth_noise(rng, shape, cells):
    """About unit variance, with features a `cells`-th of the size."""
    return cv2.resize(
        rng.standard_normal((cells, cells), np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC
    )


def lit(rng, layer, harshness):
    """An object in shade or sun, faded, stained or glossy."""
    colour = layer[..., :3]
    alpha = layer[..., 3:] / 255
    grey = colour.mean(2, keepdims=True)
    colour = grey + (colour - grey) * np.float32(1.05 - 0.7 * harshness * rng.random())
    colour = colour + (255 * alpha - colour) * np.float32(0.4 * harshness * rng.random() ** 2)
    light = np.exp(smooth_noise(rng, layer.shape, 2) * np.float32(0.2 * harshness * rng.random()))
    if rng.random() < 0.15 * harshness:
        shadow = np.tanh(np.float32(rng.uniform(2, 12)) * smooth_noise(rng, layer.shape, rng.integers(2, 5)))
        light *= np.exp(np.float32(rng.uniform(0.1, 0.4)) * shadow)
    if rng.random() < 0.4:
        light *= 1 + smooth_noise(rng, layer.shape, rng.integers(8, 40)) * np.float32(
            0.08 * harshness * rng.random()
        )
    gain = log_uniform(rng, 1 - 0.9 * harshness, 1 + 1.1 * harshness) * np.exp(
        rng.normal(0, 0.1 * harshness, 3)
    )
    colour = colour * light[..., None] * gain.astype(np.float32)
    if rng.random() < 0.15 * harshness:
        colour += (
            alpha
            * np.float32(rng.uniform(30, 130))
            * np.maximum(smooth_noise(rng, layer.shape, 4) - 0.6, 0)[..., None]
        )
    return np.dstack([colour + alpha * np.float32(rng.uniform(0, 18)), layer[..., 3]])


def bent(rng, layer):
    """A print on a bottle, or on cloth."""
    height, width = layer.shape[:2]
    x, y = np.meshgrid(
        np.linspace(-1, 1, width, dtype=np.float32), np.linspace(-1, 1, height, dtype=np.float32)
    )
    if rng.random() < 0.6:
        wrap = rng.uniform(0.4, 1.1)
        y = y + np.float32(rng.normal(0, 0.08)) * (x**2 - 0.4)
        x = np.arcsin(x * np.float32(np.sin(wrap))) / np.float32(wrap)
    else:
        x = x + np.float32(0.025) * smooth_noise(rng, layer.shape, 4)
        y = y + np.float32(0.025) * smooth_noise(rng, layer.shape, 4)
    return cv2.remap(layer, (x + 1) * ((width - 1) / 2), (y + 1) * ((height - 1) / 2), cv2.INTER_LINEAR)


def photographed(rng, scene, harshness):
    """A float RGB scene through a lens, a sensor and a codec, as uint8."""
    sigma = rng.uniform(0.35, 0.5 + 0.9 * harshness)
    sigma *= one_of(rng, [1, 1.8], [9, 1])
    stretch = 1 + (rng.random() < 0.15) * rng.uniform(0, 1)
    if rng.random() < 0.6:  # A lens blurs light, not grey levels, so bright parts eat into dark ones.
        scene = cv2.sqrt(cv2.GaussianBlur(scene * scene, (0, 0), sigma * stretch, sigmaY=sigma))
    else:
        scene = cv2.GaussianBlur(scene, (0, 0), sigma * stretch, sigmaY=sigma)
    cv2.setRNGSeed(int(rng.integers(2**31)))
    grain = cv2.randn(np.empty(scene.shape[:2], np.float32), 0, log_uniform(rng, 0.5, 2 + 4 * harshness))
    scene = cv2.add(scene, cv2.merge([grain] * 3))
    if rng.random() < 0.35:
        amount = rng.uniform(0.3, 1.2)
        scene = cv2.addWeighted(scene, 1 + amount, cv2.GaussianBlur(scene, (0, 0), 1.3), -amount, 0)
    curves = np.linspace(0, 1, 256)[:, None] ** np.exp(
        rng.normal(0, 0.22 * harshness) + rng.normal(0, 0.04, 3)
    )
    picture = cv2.LUT(as_bytes(scene), np.rint(255 * curves).astype(np.uint8)[None])
    return compressed(picture, rng.uniform(95 - 70 * harshness, 98))


def compressed(picture, quality):
    return cv2.imdecode(
        cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1], cv2.IMREAD_COLOR
    )


def as_bytes(scene):
    return cv2.convertScaleAbs(np.maximum(scene, 0))


def without_colour(picture):
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
