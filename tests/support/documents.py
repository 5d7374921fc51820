"""Documents made on the spot."""

import io
import zipfile
from pathlib import PurePosixPath
from types import SimpleNamespace

from doc2docx.cfb.writer import ObjectType, write_compound_storage

from bonsai_desktop.documents.readers.jobs import Copy, Form, ReadRequest, markup_of
from bonsai_desktop.documents.readers.worker import read


def pages_of(data, name="file"):
    """The facts and the pages' text, read in this process."""
    text = Copy(Form.TEXT, markup_of(name))
    facts, copies = read(data, ReadRequest([text], markup_of(name)))
    return facts, [page.decode() for page in copies[text]]


def text_of(data, name="file"):
    return "".join(pages_of(data, name)[1])


def saved(document, **options):
    """The bytes of anything that has `save`."""
    output = io.BytesIO()
    document.save(output, **options)
    return output.getvalue()


def zipped(parts):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return output.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pdf(*pages, catalogue="", trailer="", notes=""):
    """A page is a text, a picture that fills it, or a pair of both. `notes` go on every page."""
    objects = [
        b"",
        b"",
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]

    def add(entries, stream=None):
        tail = b"" if stream is None else b"\nstream\n" + stream + b"\nendstream"
        length = "" if stream is None else f"/Length {len(stream)}"
        objects.append(f"<<{entries}{length}>>".encode() + tail)
        return f"{len(objects)} 0 R"

    kids, annotations = [], " ".join(add(note) for note in notes)
    for page in pages:
        content, pictures = "", ""
        for item in page if isinstance(page, tuple) else (page,):
            if isinstance(item, str):
                lines = " ".join(f"<{line.encode('cp1252').hex()}> '" for line in item.splitlines())
                content += f"BT /F 11 Tf 14 TL 50 760 Td {lines} ET\n"
            else:
                entries = f"/Subtype/Image/Width {item.width}/Height {item.height}"
                entries += "/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/DCTDecode"
                pictures = f"/XObject<</P {add(entries, saved(item, format='JPEG'))}>>"
                content += "q 612 0 0 792 0 0 cm /P Do Q\n"
        entries = f"/Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Annots[{annotations}]"
        entries += f"/Resources<</Font<</F 3 0 R>>{pictures}>>/Contents {add('', content.encode())}"
        kids.append(add(entries))
    objects[0] = f"<</Type/Catalog/Pages 2 0 R{catalogue}>>".encode()
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>".encode()
    data, index = bytearray(b"%PDF-1.4\n"), "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        index += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{index}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\n"
    return bytes(data) + f"{end}startxref\n{len(data)}\n%%EOF\n".encode()


def locked_pdf():
    """Its lock is one that the empty password does not open."""
    lock = f"/Filter/Standard/V 1/R 2/P -4/O <{'ab' * 32}>/U <{'cd' * 32}>"
    return pdf("Secret", trailer=f"/Encrypt<<{lock}>>/ID[<00><00>]")


def compound_file(*empty_streams, streams=None):
    """Office's old container. `streams` has bytes by path, with / after each storage."""
    streams = dict.fromkeys(empty_streams, b"") | (streams or {})
    storages = {str(parent) for path in streams for parent in PurePosixPath(path).parents} - {"."}

    def entry(kind):
        times = {"creation_time": 0, "modified_time": 0}
        return SimpleNamespace(object_type=kind, clsid=bytes(16), state_bits=0, **times)

    entries = [(path, entry(ObjectType.STORAGE), None) for path in storages]
    entries += [(path, entry(ObjectType.STREAM), data) for path, data in streams.items()]
    return write_compound_storage(entry(ObjectType.ROOT_STORAGE), tuple(entries))
