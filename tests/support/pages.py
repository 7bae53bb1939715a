"""What the viewer is given."""

import base64
import json
import struct
import zlib


def unpack(text):
    content = zlib.decompress(base64.b64decode(text))
    return json.loads(content[8 : 8 + struct.unpack_from("<Q", content)[0]])
