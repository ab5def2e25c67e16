"""Each setter of an attribute, and each getter on each type."""

import ctypes
from ctypes import c_char_p, c_float, c_int, c_int64, c_size_t, c_ubyte, c_void_p

from tests.graph.api import INVALID_ARGUMENT, OUT_OF_RANGE, c_array, lend, ours
from tests.graph.graphs import AttrValue, Graph, GraphTest, outcome, shape_attr, tensor_value, tf

NUMBERS = {"Int": c_int64, "Float": c_float, "Bool": c_ubyte, "Type": c_int}


def new_tensor(api, value):
    proto = tf.make_tensor_proto(value)
    array = tf.make_ndarray(proto)
    tensor = api.AllocateTensor(
        proto.dtype, c_array(c_int64, array.shape), array.ndim, array.nbytes
    )
    ctypes.memmove(api.TensorData(tensor), array.tobytes(), array.nbytes)
    return tensor


def set_all(g):
    """An operation whose attribute "_<Name>" was set by TF_SetAttr<Name>."""
    api, desc = g.api, g.start("Squeeze", "n", g.placeholder("x"))
    dims, shape = c_array(c_int64, [2, -1]), shape_attr([4, -1]).shape.SerializeToString()
    tensors = [new_tensor(api, [[1.5, 2]]), new_tensor(api, [3, 4, 5])]
    for name, args in {
        "String": (b"a\0b", 3),
        "StringList": (c_array(c_char_p, [b"ab", b"", b"c"]), c_array(c_size_t, [2, 0, 1]), 3),
        **{name: (1,) for name in NUMBERS},
        **{name + "List": (c_array(kind, [1, 1, 3]), 3) for name, kind in NUMBERS.items()},
        "Placeholder": ("T",),
        "FuncName": ("function", 4),
        "Shape": (dims, 2),
        "ShapeList": (
            c_array(c_void_p, [ctypes.addressof(dims)] * 3),
            c_array(c_int, [2, -1, 0]),
            3,
        ),
        "TensorShapeProto": (shape, len(shape)),
        "TensorShapeProtoList": (c_array(c_char_p, [shape]), c_array(c_size_t, [len(shape)]), 1),
        "Tensor": (tensors[0],),
        "TensorList": (c_array(c_void_p, tensors), 2),
    }.items():
        getattr(api, "SetAttr" + name)(desc, "_" + name, *args)
    api.SetAttrShape(desc, "_unknown_rank", None, -1)
    for tensor in tensors:
        api.DeleteTensor(tensor)
    return api.FinishOperation(desc)


def names_of(api, oper):
    names = []
    for index in range(api.OperationGetNumAttrs(oper)):
        name = ctypes.create_string_buffer(api.OperationGetAttrNameLength(oper, index))
        api.OperationGetAttrName(oper, index, name)
        names.append(name.raw.decode())
    return sorted(names)


def read(api, oper, getter, name, room=3):
    """Through TF_OperationGetAttr<getter>, with room for that many elements."""

    def get(*args):
        getattr(api, "OperationGetAttr" + getter)(oper, name, *args)

    if kind := NUMBERS.get(getter.removesuffix("List")):
        values = (kind * 4)()
        get(values, room) if getter.endswith("List") else get(values)
        return list(values)
    pointers, storage = (c_void_p * 4)(), (c_int64 * 4)(9, 9, 9, 9)
    match getter:
        case "String" | "Shape":
            get(storage, room)
            return list(storage)
        case "StringList":
            lengths = (c_size_t * 4)()
            get(pointers, lengths, room, storage, room)
            return [ctypes.string_at(at, n) for at, n in zip(pointers, lengths, strict=True) if at]
        case "ShapeList":
            ranks = (c_int * 4)()
            get(pointers, ranks, room, storage, room)
            return list(ranks), list(storage), pointers[0] == ctypes.addressof(storage)
        case "TensorShapeProto":
            return api.filled("OperationGetAttrTensorShapeProto", oper, name)
        case "TensorShapeProtoList":
            get(pointers, room)
            return [api.take(buffer) for buffer in pointers if buffer]
    get(pointers, room) if getter == "TensorList" else get(pointers)
    return [tensor_value(api, tensor) for tensor in pointers if tensor]


GETTERS = [
    kind + suffix
    for kind in [*NUMBERS, "String", "Shape", "TensorShapeProto", "Tensor"]
    for suffix in ["", "List"]
]


class AttributesTest(GraphTest):
    def test_setters(self):
        def attrs(g):
            oper = set_all(g)
            return {
                name: AttrValue.FromString(g.api.filled("OperationGetAttrValueProto", oper, name))
                for name in names_of(g.api, oper)
            }

        self.assertEqual(len(self.agreed(attrs)), 21)

    def test_metadata(self):
        def metadata(g):
            oper, found = set_all(g), {}
            for name in names_of(g.api, oper):
                each = g.api.OperationGetAttrMetadata(oper, name)
                # For other types TensorFlow leaves it as it finds it.
                size = each.total_size if each.type in (0, 5) else None
                found[name] = each.is_list, each.list_size, each.type, size
            return found

        self.assertEqual(self.agreed(metadata)["_StringList"], (1, 3, 0, 3))

    def test_getters(self):
        def values(g):
            oper = set_all(g)
            return {
                (getter, name, room): outcome(lambda a=(getter, name, room): read(g.api, oper, *a))
                for getter in GETTERS
                for name, room in [("_" + getter, 3), ("_" + getter, 1), ("missing", 3)]
            }

        self.assertEqual(self.agreed(values)["IntList", "_IntList", 1], [1, 0, 0, 0])

    def test_a_getter_refuses_every_other_type(self):
        g = Graph(ours())
        oper = set_all(g)
        for getter in GETTERS:
            for name in [*GETTERS, "Placeholder", "FuncName"]:
                if name.replace("TensorShapeProto", "Shape") != getter.replace(
                    "TensorShapeProto", "Shape"
                ):
                    self.assert_fails(
                        INVALID_ARGUMENT,
                        f"'_{name}' is not of type",
                        lambda a=(getter, "_" + name): read(g.api, oper, *a),
                    )
        name = ctypes.create_string_buffer(64)
        self.assert_fails(OUT_OF_RANGE, "21", lambda: g.api.OperationGetAttrName(oper, 21, name))

    def test_string_constants(self):
        value = self.agreed(
            lambda g: read(g.api, g.const("c", [b"a", b"b" * 40]), "Tensor", "value")
        )
        self.assertEqual(value, [("string", [2], [b"a", b"b" * 40])])

    def test_a_setter_at_fault_spoils_the_operation(self):
        g = Graph(ours())
        for setter, args in {
            "String": (None, 3),
            "IntList": (None, 2),
            "FloatList": ((c_float * 1)(), -1),
            "Shape": (c_array(c_int64, [-2]), 1),
            "Tensor": (None, None),
            "ValueProto": (b"\xff", 1, None),
            "TensorShapeProto": (b"\xff", 1, None),
        }.items():
            desc = g.start("NoOp", "n")
            getattr(g.api, "SetAttr" + setter)(desc, "_bad", *args)
            self.assert_fails(INVALID_ARGUMENT, "'_bad'", lambda d=desc: g.api.FinishOperation(d))
        self.assertEqual(list(g), [])

    def test_a_tensor_from_a_message_takes_another_shape(self):
        def parse(g):
            tensor = new_tensor(g.api, 0)
            proto = tf.make_tensor_proto([[1.0, 2, 3], [4, 5, 6]]).SerializeToString()
            g.api.TensorFromProto(lend(proto), tensor)
            g.api.SetShape(tensor, c_array(c_int64, [3, 2]), 2)
            return tensor_value(g.api, tensor), g.api.TensorDefaultAlignment()

        self.assertEqual(self.agreed(parse)[0], ("float32", [3, 2], [1, 2, 3, 4, 5, 6]))
        tensor = new_tensor(ours(), [1, 2])
        ours().SetShape(tensor, c_array(c_int64, [3]), 1)
        self.assertEqual(tensor_value(ours(), tensor), ("int32", [2], [1, 2]))
