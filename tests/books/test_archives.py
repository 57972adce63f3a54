import io
import zipfile

from musiclink.books.archives import Archive


def test_zipfile_reads_an_archive_back():
    start = Archive().plus("a.txt", b"plain")
    start.plus("other.txt", b"no part of the next")
    with zipfile.ZipFile(io.BytesIO(start.plus("b/c.xml", b"<c/>" * 999, deflate=True).as_bytes())) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            "a.txt": b"plain",
            "b/c.xml": b"<c/>" * 999,
        }
        assert archive.getinfo("b/c.xml").compress_size < 999
