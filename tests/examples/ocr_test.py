import json
import os
from pathlib import Path

from tests.support.command_test_case import ROOT, CommandTestCase

SHARED = Path(os.environ.get("SKIFF_SHARED", ROOT.parent / "shared"))
PICTURE = SHARED / "pictures/text_11.jpg"
DET = SHARED / "models/ocr_det_ppocrv4"
REC = SHARED / "models/ocr_rec_ppocrv4"
PIR_DET = SHARED / "models/pir_ocr_det_ppocrv4"
PIR_REC = SHARED / "models/pir_ocr_rec_ppocrv4"
DICTIONARY = REC / "ppocr_keys_v1.txt"

# Parts of the picture's lines, in reading order.
EXPECTED = [
    "纯臻营养护发素",
    "产品信息/参数",
    "100公斤起订",
    "1000瓶起订",
    "代加工方式/OEM",
    "纯臻营养护发素",
    "YM-X-3011",
    "220ml",
    "适合所有肤质",
    "鲸蜡硬脂醇",
    "椰油酰胺丙基甜菜碱",
    "成品包材",
    "可紧致头发磷层",
    "即时持久改善头发光泽的效果",
    "发足够的滋养",
]


class OcrTest(CommandTestCase):
    executable = "ocr"

    def assert_reads(self, *words):
        self.assertRegex(self.output(PICTURE, *words), "(?s)" + ".*\n.*".join(EXPECTED))

    def test_reads_the_lines_in_order_and_draws_their_boxes(self):
        self.assert_reads("--det", DET, "--rec", REC)
        self.assertTrue((self.scratch / "boxes.png").read_bytes().startswith(b"\x89PNG"))

    def test_reads_with_pir_models_and_a_named_dictionary(self):
        self.assert_reads("--det", PIR_DET, "--rec", PIR_REC, "--dict", DICTIONARY)

    def test_finds_the_dictionary_in_inference_yml(self):
        for path in PIR_REC.glob("inference.*"):
            (self.scratch / path.name).symlink_to(path)
        characters = DICTIONARY.read_text("utf-8").splitlines()
        items = "".join(f"  - {json.dumps(each, ensure_ascii=False)}\n" for each in characters)
        settings = f"PostProcess:\n  character_dict:\n{items}"
        (self.scratch / "inference.yml").write_text(settings, "utf-8")
        self.assert_reads("--det", PIR_DET, "--rec", self.scratch)

    def test_a_blank_picture_has_no_lines(self):
        (self.scratch / "blank.pgm").write_bytes(b"P5 7 3 255\n" + b"\xff" * 21)
        self.assertEqual(self.output("blank.pgm", "--det", DET, "--rec", REC), "")

    def test_mistakes_are_named(self):
        (self.scratch / "short.txt").write_text("a\nb\n")
        models = ["--det", DET, "--rec", REC]
        self.assert_refused("--det and --rec are needed", PICTURE)
        self.assert_refused("cannot read the picture absent.jpg", "absent.jpg", *models)
        self.assert_refused("2 characters does not fit", PICTURE, *models, "--dict", "short.txt")
        self.assert_refused("no dictionary.*--dict", PICTURE, "--det", DET, "--rec", PIR_REC)
        swapped = ["--det", DET, "--rec", DET, "--dict", DICTIONARY]
        self.assert_refused("not a text recognition model", PICTURE, *swapped)
        self.assert_refused("not a text detection model", PICTURE, "--det", REC, "--rec", DET)
