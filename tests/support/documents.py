"""Documents made on the spot."""

import io
import struct
import zipfile
from itertools import pairwise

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
    none, end = 0xFFFFFFFF, 0xFFFFFFFE
    sectors, links, small_sectors, small_links = bytearray(), [], bytearray(), []

    def store(data, area=sectors, chain=links, size=512):
        start, count = len(chain), -(-len(data) // size)
        area += data.ljust(count * size, b"\0")
        chain += [*range(start + 1, start + count), end][:count]
        return start if count else end

    def numbers(values, count):
        return struct.pack(f"<{len(values)}I", *values).ljust(4 * count, b"\xff")

    children = {}
    for path in streams:
        while path:
            children.setdefault(parent := path.rpartition("/")[0], set()).add(path)
            path = parent
    paths = sorted({"", *children, *streams}, key=lambda path: (len(path), path.upper()))
    places = {path: at for at, path in enumerate(paths)}
    orders = {parent: sorted(map(places.get, own)) for parent, own in children.items()}
    following = dict(pair for order in orders.values() for pair in pairwise(order))
    starts = {
        path: store(data) if len(data) >= 4096 else store(data, small_sectors, small_links, 64)
        for path, data in streams.items()
    }
    starts[""], directory = store(small_sectors), b""
    for at, path in enumerate(paths):
        name = (path.rpartition("/")[2] or "Root Entry").encode("utf-16-le")
        kind = 2 if path in streams else 1 if path else 5
        size = len(streams.get(path, b"") if path else small_sectors)
        tree = none, following.get(at, none), orders.get(path, [none])[0]
        fields = name, len(name) + 2, kind, 1, *tree, starts.get(path, 0), size
        directory += struct.pack("<64sHBB3I36xIQ", *fields)
    small_count = -(-len(small_links) // 128)
    small_start, first_entry = store(numbers(small_links, 128 * small_count)), store(directory)
    # The table of links lies in sectors that it lists too.
    own = range(len(links), len(links) + -(-len(links) // 127))
    counts = len(own), first_entry, 0, 4096, small_start, small_count, end, 0
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x8I", 62, 3, 0xFFFE, 9, 6, *counts
    )
    table = numbers(links + [0xFFFFFFFD] * len(own), 128 * len(own))
    return header + numbers(own, 109) + bytes(sectors) + table
