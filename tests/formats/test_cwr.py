import pytest

from musiclink.core.errors import InputError
from musiclink.formats import read_catalogue, read_shares, read_usage


def record(kind, fields, in_bytes=False):
    """A line from its fields, by their positions in the specification."""
    line = kind + "0" * 16
    for start, text in fields.items():
        line += " " * (start - 1 - len(line.encode() if in_bytes else line)) + text
    return line


def work(title, number, kind="NWR", iswc="", **how):
    return record(kind, {20: title, 82: number, 96: iswc, 143: "ORI"}, **how)


def writer(last, first="", number="W1", share="10000", kind="SWR", **how):
    return record(kind, {20: number, 29: last, 74: first, 105: "CA", 116: "00000000199", 130: share}, **how)


def cwr(*lines, day="20240101", group="NWR", version="02.10", sender="OUR MUSIC"):
    head = [f"HDRPB000000199{sender:45}01.10{day}120000{day}", f"GRH{group}00001{version}"]
    return "\r\n".join([*head, *lines, "GRT00001", f"TRL0000100000001{len(lines) + 4:08}", ""])


def test_a_work_with_all_its_details(saved):
    content = cwr(
        work("DAWN", "A1", iswc="T0345246801"),
        record("SPU", {20: "01P1", 31: "OUR MUSIC"}),
        writer("LEE", "ANN"),
        record("NWN", {20: "W1", 29: "李", 189: "安"}),
        writer("", kind="OWR"),
        record("ALT", {20: "DAYBREAK", 80: "AT"}),
        record("ALT", {20: "DAYBREAK", 80: "AT"}),
        record("NAT", {20: "夜明け", 660: "OT"}),
        record("VER", {20: "ANOTHER WORK"}),
        record("PER", {20: "THE BAND"}),
        record("REC", {250: "USRC17607839", 387: "CY RAY"}),
        record("REC", {250: "USRC17600000", 507: "N"}),
        record("XRF", {20: "052123456BR", 37: "WY"}),
        record("ZZZ", {}),
        record("NWR", {20: "SHORT LINE", 82: "A2"}),
        version="02.20",
    )
    catalogue = read_catalogue(saved(content))
    assert catalogue.works.rows() == [
        ("A1", "T0345246801", "DAWN", "DAYBREAK|夜明け", "ANN LEE|安 李", "THE BAND|CY RAY", "USRC17607839"),
        ("A2", None, "SHORT LINE", None, None, None, None),
    ]
    assert catalogue.other_ids.rows() == [("A1", "052", "123456BR")]


def test_a_folder_has_the_latest_revision_and_the_societys_answers(saved):
    saved(cwr(work("DAWN 2", "A1", "REV"), writer("EK"), day="20240301"), "cwr/a.V21")
    saved(cwr(work("DAWN", "A1"), writer("LEE"), work("DUSK", "A2"), writer("RAY")), "cwr/b.V21")
    answers = [
        record("ACK", {110: "A1", 130: "111AA", 158: "AS"}),
        work("DAWN", "A1", iswc="T0345246801"),
        record("ACK", {110: "A2", 130: "222BB", 158: "RJ"}),
        work("REJECTED", "A2", iswc="T9109247316"),
        work("SOMEBODY ELSE'S", "Z9", "EXC"),
    ]
    catalogue = read_catalogue(saved(cwr(*answers, group="ACK", day="20240401", sender="PRS"), "cwr/c.V21").parent)
    assert catalogue.works.select("work_id", "title", "writers", "iswc").rows() == [
        ("A2", "DUSK", "RAY", None),
        ("A1", "DAWN 2", "EK", "T0345246801"),
    ]
    assert catalogue.other_ids.rows() == [("A1", "PRS", "111AA")]


@pytest.mark.parametrize(("encoding", "in_bytes"), [("utf-8", False), ("utf-8", True), ("cp1252", False)])
def test_accents_do_not_shift_the_fields(saved, encoding, in_bytes):
    content = cwr(work("DÉJÀ VU", "12345678901234", in_bytes=in_bytes), writer("MÜLLER", "JO", in_bytes=in_bytes))
    path = saved(content.encode(encoding))
    assert read_catalogue(path).works.select("work_id", "title", "writers").rows() == [
        ("12345678901234", "DÉJÀ VU", "JO MÜLLER")
    ]
    assert read_shares(path).shares["share"].to_list() == [100, 0, 0]


def test_shares_by_right_and_territory(saved):
    content = cwr(
        work("DAWN", "A1"),
        record("SPU", {20: "01P1", 31: "OUR MUSIC", 77: "E", 116: "05000", 124: "10000", 132: "10000"}),
        record("SPT", {20: "P1", 35: "050001000007550I2136"}),
        record("SPT", {20: "P1", 35: "000000000000000E0040"}),
        writer("LEE", "ANN", share="05000", kind="OWR"),
    )
    shares = read_shares(saved(content)).shares
    assert shares.filter(right="performing").select(
        "party", "basis", "share", "territory", "included", "controlled"
    ).rows() == [
        ("OUR MUSIC", "ownership", 50, None, True, True),
        ("OUR MUSIC", "collection", 50, "2136", True, True),
        ("OUR MUSIC", "collection", 0, "40", False, True),
        ("ANN LEE", "ownership", 50, None, True, False),
    ]
    assert shares.filter(right="sync", territory="2136")["share"].item() == 75.5
    assert shares["holder"].n_unique() == 2


def collected(content, saved):
    shares = read_shares(saved(content)).shares.filter(basis="collection")
    return shares.select("territory", "right", "share", "controlled").rows()


PUBLISHED = [work("DAWN", "A1"), record("SPU", {20: "01P1", 31: "OUR MUSIC", 77: "E", 116: "05000", 124: "10000"})]


def test_a_second_record_for_a_territory_adds_its_rights(saved):
    territories = [record("SPT", {20: "P1", 35: f"{shares}I2136"}) for shares in ("050000000000000", "000001000000000")]
    found = collected(cwr(*PUBLISHED, *territories), saved)
    assert [row[1:3] for row in found if row[1] == "performing"] == [("performing", 50)]
    assert [row[2] for row in found if row[1] == "mechanical"][-1] == 100


def test_an_opt_under_our_publisher_is_not_controlled(saved):
    territories = [
        record(kind, {20: "P1", 35: f"050001000000000I{code}"}) for kind, code in (("SPT", "0250"), ("OPT", "0124"))
    ]
    found = collected(cwr(*PUBLISHED, *territories, version="02.20"), saved)
    assert {(row[0], row[3]) for row in found} == {("250", True), ("124", False)}


@pytest.mark.parametrize("validity", ["Y", "U", "N"])
def test_only_valid_references_are_evidence(saved, validity):
    details = [
        record("REC", {250: "USRC17607839", 507: validity}),
        record("XRF", {20: "ISWT0345246801", 37: f"W{validity}"}),
        record("XRF", {20: "ISRZZHS12500001", 37: f"R{validity}"}),
        record("XRF", {20: "035998877", 37: f"W{validity}"}),
        record("NPR", {20: "林小雨"}),
    ]
    catalogue = read_catalogue(saved(cwr(work("DAWN", "A1"), *details, version="02.20")))
    found = (*catalogue.works.select("iswc", "isrcs").row(0), catalogue.other_ids.rows())
    valid = ("T0345246801", "USRC17607839|ZZHS12500001", [("A1", "035", "998877")])
    assert found == (valid if validity == "Y" else (None, None, []))
    assert catalogue.works["performers"][0] == "林小雨"


@pytest.mark.parametrize("status", ["SR", "CR"])
def test_a_registration_accepted_for_payment_gives_its_numbers(saved, status):
    saved(cwr(work("DAWN", "A1")), "cwr/sent.V21")
    answer = [record("ACK", {110: "A1", 130: "X9", 158: status}), work("DAWN", "A1", iswc="T0345246801")]
    catalogue = read_catalogue(saved(cwr(*answer, group="ACK", sender="ICE"), "cwr/ack.V21").parent)
    assert (catalogue.works["iswc"][0], catalogue.other_ids.rows()) == ("T0345246801", [("A1", "ICE", "X9")])


RELATED = [
    work("DAWN", "A1", iswc="T0345246801"),
    record("NWR", {20: "MORNING MEDLEY", 82: "A2", 140: "MEDORI", 198: "003"}),
    record("COM", {20: "DAWN", 91: "A1", 105: "000130", 111: "LEE", 156: "ANN"}),
    record("COM", {20: "NOON", 111: "RAY"}),
    record("NWR", {20: "AUBE", 82: "A3", 143: "MOD"}),
    record("VER", {20: "DAWN", 80: "T0345246801", 93: "LEE", 252: "EK"}),
]


def test_medleys_and_adaptations_name_their_works(saved):
    catalogue = read_catalogue(saved(cwr(*RELATED)))
    assert catalogue.related.rows() == [
        ("A2", "medley", "DAWN", "ANN LEE", None, "A1", 90),
        ("A2", "medley", "NOON", "RAY", None, None, None),
        ("A3", "version", "DAWN", "LEE|EK", "T0345246801", "A1", None),
    ]
    assert "line 4: the work counts 3 components, but lists 2" in catalogue.notes[-1]


@pytest.mark.parametrize(
    ("faulty", "cause", "works"),
    [
        ([work("", "A1"), writer("LEE")], "line 3: the work has no title", ["A2"]),
        ([work("DA\nWN", "A1"), writer("LEE")], "line 4: is not a CWR record", ["A2"]),
        ([work("DAWN", "A1"), writer("LEE", share="5O000")], 'line 4: the performing share "5O000"', ["A1", "A2"]),
    ],
)
def test_a_faulty_work_is_reported_and_the_others_are_read(saved, faulty, cause, works):
    path = saved(cwr(*faulty, work("DUSK", "A2"), writer("RAY")))
    table = read_shares(path)
    assert (read_catalogue(path).works["work_id"].to_list(), set(table.shares["work_id"])) == (works, {"A2"})
    assert cause in " ".join(table.notes)


GOOD = cwr(work("DAWN", "A1"), writer("LEE"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (cwr(work("DAWN", "A1", "WRK"), version="03.00"), "line 2: this is CWR version 3"),
        (GOOD[: GOOD.index("LEE")], "line 4.*cut off"),
        (GOOD[GOOD.index("GRH") :], "line 1.*HDR"),
        (GOOD.replace("DAWN", "DA\nWN"), "line 4: is not a CWR record"),
        (cwr(record("ACK", {110: "A1"}), work("DAWN", "A1"), group="ACK"), "registers no works.*1 ACK"),
        (cwr(work("DAWN", "A1"), writer("LEE", share="5O000")), 'line 4: the performing share "5O000"'),
        (cwr(work("DAWN", "A1"), record("SWT", {20: "W7", 44: "I2136"})), 'line 4.*party "W7"'),
        (GOOD + cwr(work("DUSK", "A1"), sender="THEIR MUSIC"), "THEIR MUSIC numbers"),
    ],
)
def test_bad_cwr_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_shares(saved(content))


def test_cwr_is_not_a_usage_log(saved):
    with pytest.raises(InputError, match="is a catalogue"):
        read_usage(saved(GOOD))
