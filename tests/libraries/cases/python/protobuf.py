from datetime import UTC, datetime

from google.protobuf import descriptor_pb2, json_format, struct_pb2, text_format, timestamp_pb2


def run() -> dict:
    """Converts messages between text, binary and JSON."""
    text = 'name: "Order" field { name: "id" number: 1 type: TYPE_INT64 } field { name: "città" number: 300 }'
    message = text_format.Parse(text, descriptor_pb2.DescriptorProto())
    encoded = message.SerializeToString()
    struct = json_format.ParseDict({"tags": ["a", 1.5, None], "nested": {"ok": True}}, struct_pb2.Struct())
    moment = timestamp_pb2.Timestamp()
    moment.FromDatetime(datetime(2040, 2, 29, 12, 0, 0, 250000, tzinfo=UTC))
    return {
        "binary": encoded.hex(),
        "decoded": json_format.MessageToDict(descriptor_pb2.DescriptorProto.FromString(encoded)),
        "struct": json_format.MessageToDict(struct_pb2.Struct.FromString(struct.SerializeToString())),
        "moment": [moment.seconds, moment.ToJsonString()],
    }
