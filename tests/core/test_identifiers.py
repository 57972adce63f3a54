import polars as pl
import pytest

from musiclink.core.identifiers import ipi, isrc, isrcs, iswc, iswcs


@pytest.mark.parametrize(
    ("clean", "written", "compact"),
    [
        (isrc, "us-rc1-76-07839", "USRC17607839"),
        (isrc, "ISRC: QM 24S 17 03585", "QM24S1703585"),
        (isrc, "ISRC17607839", "ISRC17607839"),
        (isrc, "000000000000", None),
        (isrc, "USXXX0000000", None),
        (isrc, "USRC1760783", None),
        (isrc, None, None),
        (iswc, "T-034.524.680-1", "T0345246801"),
        (iswc, "iswc t9109247316", "T9109247316"),
        (iswc, "T0345246802", None),
        (iswc, "T-123.456.789-4", None),
        (iswc, "T-000.000.000-0", None),
        (iswc, "n/a", None),
        (ipi, "14107338", "00014107338"),
        (ipi, "00000000199", "00000000199"),
        (ipi, "00014107339", None),
        (ipi, "00000000000", None),
        (isrcs, "USRC17607839|gb-aye-06-01498, USRC17607839 000000000000", ["USRC17607839", "GBAYE0601498"]),
        (isrcs, "ISRC USRC17607839", ["USRC17607839"]),
        (isrcs, "USRC176078391", []),
        (isrcs, None, []),
        (iswcs, "T-034.524.680-1; T9109247316 / T1234567894", ["T0345246801", "T9109247316"]),
    ],
)
def test_compact_form(clean, written, compact):
    cells = pl.DataFrame({"code": [written]}, schema={"code": pl.String})
    assert cells.select(clean(pl.col("code")))["code"].to_list() == [compact]


def test_one_check_digit_in_ten_passes():
    codes = pl.DataFrame({"code": [f"T{body:09}{digit}" for body in range(7, 10**9, 9_999_991) for digit in range(10)]})
    assert codes.select(iswc(pl.col("code"))).drop_nulls().height * 10 == codes.height
