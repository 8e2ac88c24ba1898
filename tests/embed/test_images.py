import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageDraw

from steadfit.cli import main
from steadfit.embed import images
from steadfit.embed.cache import file_digest
from steadfit.errors import InputError


def drawing(shape, rng):
    image = Image.new("RGB", (96, 96), tuple(rng.integers(150, 256, 3).tolist()))
    (x, y), size = rng.integers(5, 40, 2).tolist(), int(rng.integers(30, 50))
    getattr(ImageDraw.Draw(image), shape)([x, y, x + size, y + size], tuple(rng.integers(0, 120, 3).tolist()))
    return image


@pytest.fixture
def run(capsys):
    def run_command(line):
        code, (out, err) = main(line.split()), capsys.readouterr()
        return err if code else (out, err)

    return run_command


def test_a_folder_of_classes_from_fit_to_predict(run, encoded):
    rng = np.random.default_rng(0)
    for shape in ("ellipse", "rectangle"):
        Path("shapes", shape).mkdir(parents=True)
        for number in range(18):
            drawing(shape, rng).save(f"shapes/{shape}/{number}.{['png', 'JPG', 'webp'][number % 3]}")
    drawing("ellipse", rng).save("shapes/rectangle/stray.png")
    Image.open("shapes/ellipse/0.png").resize((80, 80)).save("shapes/ellipse/copy.jpg", quality=70)
    Path("shapes/ellipse/broken.png").write_bytes(b"")
    assert "--embed" in run("fit shapes")
    out, err = run("fit shapes --embed -o m --report r.html --review r.csv --order errors --audit 0 --json")
    facts = json.loads(out)
    assert "broken.png (damaged" in err and facts["rows"] == 38 and facts["repeats"]["near_copies"] == 1
    assert pl.read_csv("r.csv")["file"][0] == "rectangle/stray.png"
    assert Path("r.html").read_text().count('class="thumbnail"') > 10

    encoded.clear()
    predicted = pl.read_csv(run("predict m shapes")[0].encode())
    assert predicted.filter(pl.col("prediction").is_null())["file"].to_list() == ["ellipse/broken.png"]
    assert json.loads(run("evaluate m shapes --json")[0])["agreement"] > 0.9
    # A table's paths start from its own folder.
    predicted.drop_nulls().select(photo="file", y="prediction").write_csv("shapes/t.csv")
    run("fit shapes/t.csv --label y --embed -o m")
    assert run("predict m shapes/ellipse/0.png")[0].splitlines()[1].startswith("0.png,ellipse")
    assert not encoded


def test_images_are_read_as_a_person_sees_them(monkeypatch):
    upright = drawing("rectangle", np.random.default_rng(0)).crop((0, 0, 96, 60))
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save("turned.png", exif=exif)
    assert images.read_image(Path("turned.png"), 512).tobytes() == upright.tobytes()
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save("clear.png")
    assert images.read_image(Path("clear.png"), 512).getpixel((0, 0)) == (255, 255, 255)
    Image.fromarray(np.array([[30_000, 60_000]], np.uint16)).save("deep.png")
    assert images.read_image(Path("deep.png"), 512).getpixel((0, 0)) == (127, 127, 127)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="over the limit"):
        images.read_image(Path("turned.png"), 512)


def test_a_file_is_hashed_again_only_when_it_has_changed(tmp_path):
    (path := tmp_path / "a.png").write_bytes(b"first")
    first = file_digest(path)
    assert file_digest(path) is first
    path.write_bytes(b"second")
    assert file_digest(path) != first
