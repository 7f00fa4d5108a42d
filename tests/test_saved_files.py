"""Every reader, on files as people save and paste them, and on files beyond the limits."""

import gzip
import json
import zipfile
from pathlib import Path

import msgspec
import pytest

import chinwag
from chinwag.errors import InputError
from chinwag.formats import packing, tables
from chinwag.formats.documents import read_documents, text_or_file
from chinwag.formats.exchanges import read_exchanges
from chinwag.formats.labelled import read_rows
from chinwag.formats.nesting import MAX_DEPTH
from chinwag.formats.pairs import read_pairs
from chinwag.formats.personas import PERSONAS
from chinwag.formats.recipes import load_settings
from chinwag.formats.seeds import read_seeds
from chinwag.formats.source import Source
from chinwag.formats.triples import TRIPLES
from tests.conftest import load, said


class Settings(msgspec.Struct):
    n: int


def saved(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def workbook(name, rows, more=""):
    cells = ("".join(f'<c t="inlineStr"><is><t>{cell}</t></is></c>' for cell in row) for row in rows)
    sheet = "".join(f"<row>{row}</row>" for row in cells) + more
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationships><Relationship Id="a" Type="{office}/%s" Target="%s"/></Relationships>'
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("_rels/.rels", link % ("officeDocument", "xl/workbook.xml"))
        sheets = '<sheets><sheet name="One" sheetId="1" r:id="a"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{office}">{sheets}</workbook>')
        book.writestr("xl/_rels/workbook.xml.rels", link % ("worksheet", "worksheets/sheet1.xml"))
        book.writestr("xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{sheet}</sheetData></worksheet>")
    return name


def lines(rows, separator=",", end="\n", quote=""):
    return "".join(separator.join(quote + cell + quote for cell in row) + end for row in rows)


TRIPLE = {"head": "PersonX opens a café", "relation": "xWant", "tail": "to rest"}
TABLES = {
    "seeds": (read_seeds, "topic|background/café|NA", [{"topic": "café", "background": "NA"}]),
    "personas": (
        lambda path: read_seeds(path, PERSONAS),
        "persona|topic/Olé.|NA",
        [{"topic": "NA", "profiles": [["Olé."]]}],
    ),
    "triples": (lambda path: read_seeds(path, TRIPLES), "head|relation|tail/" + "|".join(TRIPLE.values()), [TRIPLE]),
    "bare triples": (lambda path: read_seeds(path, TRIPLES), "|".join(TRIPLE.values()), [TRIPLE]),
    "corpus": (lambda path: said(load(path)[0]), "speaker|text/NA|Olé", [("NA", "Olé")]),
    "meanings": (lambda path: [(r.mr, r.text) for r in read_rows(path)], "mr|ref/name[NA]|Olé", [("name[NA]", "Olé")]),
    "exchanges": (lambda path: list(read_exchanges(path)), "query|response/NA|Olé", [("NA", "Olé")]),
    "pairs": (lambda path: [pair[:3] for pair in read_pairs(path)], "query|second/NA|Olé", [("NA", "", "Olé")]),
}
TITLE = [["Export of May"], []]
WAYS = {
    "semicolons": lambda rows: saved("a.csv", lines([*TITLE, *rows, ["", ""]], ";", "\r\n").encode("cp1252")),
    "unicode text": lambda rows: saved("a.txt", lines([*TITLE, *rows], "\t", "\r\n").encode("utf-16")),
    "quoted": lambda rows: saved("a.tsv", lines(rows, "\t", quote='"').encode("utf-8-sig")),
    "workbook": lambda rows: workbook("a.xlsx", [*TITLE, *rows]),
    "packed workbook": lambda rows: saved("a.xlsx.gz", gzip.compress(Path(workbook("a.xlsx", rows)).read_bytes())),
    "pasted": lambda rows: saved("a.md", f"Here is your table:\n\n```csv\n{lines(rows)}``` \n"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", TABLES)
def test_every_table_reads_however_it_was_saved(kind, way):
    read, table, expected = TABLES[kind]
    assert read(WAYS[way]([row.split("|") for row in table.split("/")])) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "```\ntopic\ntea\n```\n"),
        ("a.txt", "~~~text\r\ntea\r\n~~~"),
        ("a.jsonl", '```jsonl\n{"topic": "tea"}\n```\n'),
        ("a.json", '```json\n[\n"tea"\n]\n```\n'),
        ("a.jsonl", '"tea"\n'),
        ("a.csv", "\ufefftopic\ntea\n\ufefftopic\n"),
    ],
)
def test_seeds_gain_no_stray_topic(name, content):
    assert read_seeds(saved(name, content)) == [{"topic": "tea"}]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.csv", "```csv\ntopic\ntea\n```\n\nAnything else?\n", "a.csv, line 6: text follows the closing code fence"),
        ("a.jsonl", '// May\n{"topic": "tea"}\n', "a.jsonl, line 1: JSON is malformed"),
        ("a.jsonl", '```\n{"topic": "tea"}\n{"topic": ""}\n```', "a.jsonl, line 3: the seed has no 'topic'"),
    ],
)
def test_doubtful_seeds_are_placed(name, content, problem):
    with pytest.raises(InputError, match=problem):
        read_seeds(saved(name, content))


def test_a_fence_that_is_content_stays():
    code = "Run this line here:\n```\nls\n```"
    assert said(load(saved("a.txt", f"Ann: {code}\n"))[0]) == [("Ann", code)]
    assert said(load(saved("a.csv", f'speaker,text\nAnn,"{code}"\n'))[0]) == [("Ann", code)]
    assert text_or_file(saved("prompt.md", code)) == code
    assert list(Source("prompt.md", "utf_8").raw_lines()) == code.splitlines(keepends=True)


def test_a_long_blank_start_is_not_an_empty_file():
    assert said(load(saved("a.txt", "\n" * 70_000 + "A: a\n"))[0]) == [("A", "a")]


def test_a_pasted_recipe():
    assert load_settings(Settings, saved("a.toml", "```toml\nn = 3\n```\n"), {}) == Settings(3)


def test_triples_keep_bare_quotation_marks_under_a_title():
    path = saved("a.tsv", 'ATOMIC\nPersonX sings\txWant\t"more\nPersonX hums\txWant\tless"\n')
    assert [seed["tail"] for seed in read_seeds(path, TRIPLES)] == ['"more', 'less"']


def test_a_triple_with_a_stray_tab_is_not_dropped():
    with pytest.raises(InputError, match="row 2: expected three cells"):
        read_seeds(saved("a.tsv", "PersonX sings\txWant\tmore\nPersonX\thums\txWant\tless\n"), TRIPLES)


def test_exchanges_survive_an_empty_last_column():
    assert list(read_exchanges(saved("a.tsv", "tea?\tyes\t\nwhy?\tcold\t\n"))) == [("tea?", "yes"), ("why?", "cold")]


def test_a_list_of_top_meanings_is_not_json():
    assert [row.text for row in read_rows(saved("a.txt", "[IN:STOP stop ]\tstop\n"))] == ["stop"]


def test_a_heading_loses_its_trailing_spaces():
    assert read_documents(saved("a.md", "# Hours  \nWe open at nine.\n")) == ["Hours: We open at nine."]


def test_text_in_another_code_page_is_refused():
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_seeds(saved("a.txt", "Разговор о погоде и о планах на выходные\n".encode("cp1251")))


def nested_record(depth):
    return '{"turns": [], "deep": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def test_json_at_the_depth_limit_survives():
    chinwag.convert(saved("a.jsonl", nested_record(MAX_DEPTH)), "a.csv")
    assert load("a.csv")[0].extra["deep"] == json.loads(nested_record(MAX_DEPTH))["deep"]


@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 100_000])
def test_deeper_json_is_refused_wherever_it_stands(depth):
    deep = nested_record(depth)
    call = json.dumps({"conversations": [{"from": "function_call", "value": deep}]})
    cell = deep.replace('"', '""')
    for name, content in {"a.jsonl": deep, "b.jsonl": call, "a.csv": f'speaker,text,turn_fields\nA,a,"{cell}"'}.items():
        with pytest.raises(InputError, match=f"{name}, .*the limit is {MAX_DEPTH} levels"):
            load(saved(name, content))


def test_a_bottomless_recipe_is_refused():
    with pytest.raises(InputError, match="nested too deeply"):
        load_settings(Settings, saved("a.toml", "n = " + "[" * 5000), {})


def test_unpacking_has_a_limit(monkeypatch):
    monkeypatch.setattr(packing, "ALWAYS_UNPACKED", 2**20)
    blank = (b" " * 4095 + b"\n") * 2**10
    with zipfile.ZipFile("a.txt.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", blank)
    saved("a.txt.gz", gzip.compress(blank))
    # The size that a gzip file declares is only its last member's.
    saved("joined.txt.gz", gzip.compress(blank) + gzip.compress(b"A: a"))
    for name in ("a.txt.zip", "a.txt.gz", "joined.txt.gz", workbook("a.xlsx", [], blank.decode())):
        with pytest.raises(InputError, match=f"{name} unpacks to more than its limit"):
            load(name)


def test_parquet_has_the_same_limit(monkeypatch):
    import pandas

    monkeypatch.setattr(packing, "ALWAYS_UNPACKED", 2**20)
    for texts in (["a" * 1000] * 9000, pandas.Categorical(["a" * 1000] * 9000)):
        pandas.DataFrame({"speaker": "A", "text": texts}).to_parquet("a.parquet")
        with pytest.raises(InputError, match=r"a\.parquet unpacks to more than its limit"):
            load("a.parquet")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["tickets.xls", "tickets.ods", "tickets.xlsx"])
def test_workbooks_with_a_title_numbers_dates_and_merged_cells(name):
    first, second = load(Path(__file__).parent / "saved" / name)
    assert (first.id, said(first)) == ("101", [("Zoë", "Où est\nmon colis ?"), ("NA", "12")])
    assert (second.id, said(second)) == ("102", [("Lee", "=)")])
    assert second.turns[0].extra == {"Sent": "2026-03-04 09:30:00"}


def test_ordinary_text_may_unpack_to_any_size(monkeypatch):
    monkeypatch.setattr(packing, "ALWAYS_UNPACKED", 100)
    content = "".join(f"topic {number}\n" for number in range(1000))
    assert len(read_seeds(saved("a.txt.gz", gzip.compress(content.encode())))) == 1000


def test_a_workbook_has_a_limit_of_its_own(monkeypatch):
    monkeypatch.setattr(tables, "MAX_DOCUMENT", 100)
    with pytest.raises(InputError, match="for a workbook"):
        load(workbook("a.xlsx", [["speaker", "text"]]))


def test_a_zip_with_a_password_is_explained():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.txt", "A: a")
        archive.getinfo("a.txt").flag_bits |= 1
    with pytest.raises(InputError, match="password required"):
        load("a.zip")
