"""Short vectors for kernels: one operation works on all the lanes at once.

They are LLVM's own vectors, which compile to whatever the processor has (AVX-512, AVX2, NEON).
`+ - * / < <= == != &` work lane by lane, and a plain number stands for itself in
every lane. No function here checks bounds.
"""

import operator
import os
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any


def _lanes() -> int:
    """The vector width: enough to hide an addition's latency, few enough to stay in registers."""
    if (options := os.environ.get("KMEANS_LANES")) in ("16", "32"):  # to test either on any machine
        return int(options)
    with suppress(RuntimeError):  # LLVM cannot read the features of every processor.
        if binding.get_host_cpu_features().get("avx512f"):
            return 32
    return 16


LANES = _lanes()  # rows taken at once
PIECE = 8  # columns of one row taken at once

_INT = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


register_model(Vector)(_Model)


class Code:
    """One call of a primitive, while its instructions are being written."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types, self.result = signature.args, signature.return_type

    def vectors(self, first: int = 0) -> list[Any]:
        """The arguments from `first` on, with plain numbers spread over the lanes."""
        like = _vector_among(*self.types[first:]) or self.result
        return [
            self.convert(value, like.dtype)
            if isinstance(kind, Vector)
            else self.broadcast(
                self.context.cast(self.builder, value, kind, like.dtype), like.count
            )
            for kind, value in zip(self.types[first:], self.values[first:], strict=True)
        ]

    def broadcast(self, value: Any, count: int) -> Any:
        one = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INT(0))
        return self.shuffle(one, one, [0] * count)

    def shuffle(self, left: Any, right: Any, picks: list[int]) -> Any:
        return self.builder.shuffle_vector(left, right, ir.VectorType(_INT, len(picks))(picks))

    def joined(self, parts: list[Any]) -> Any:
        while len(parts) > 1:
            picks = [*range(2 * parts[0].type.count)]
            parts = [self.shuffle(parts[i], parts[i + 1], picks) for i in range(0, len(parts), 2)]
        return parts[0]

    def address(self, array: int, offset: Any = None) -> Any:
        """An array element's address, by flat index. `offset` defaults to the next argument."""
        kind, data = self.types[array], self.values[array]
        if isinstance(kind, types.Array):
            data = self.context.make_array(kind)(self.context, self.builder, data).data
        return self.builder.gep(data, [self.whole(array + 1) if offset is None else offset])

    def whole(self, argument: int) -> Any:
        kind = self.types[argument]
        return self.context.cast(self.builder, self.values[argument], kind, types.intp)

    def read(self, address: Any, dtype: Any, count: int) -> Any:
        vector = ir.VectorType(self.context.get_value_type(dtype), count)
        return self.builder.load(self.builder.bitcast(address, vector.as_pointer()), align=1)

    def write(self, address: Any, vector: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(address, vector.type.as_pointer()), align=1)

    def convert(self, vector: Any, dtype: Any) -> Any:
        target = ir.VectorType(self.context.get_value_type(dtype), vector.type.count)
        if target == vector.type:
            return vector
        if isinstance(dtype, types.Integer):
            return self.builder.fptosi(vector, target)
        if isinstance(vector.type.element, ir.IntType):
            return self.builder.sitofp(vector, target)
        resize = self.builder.fpext if dtype == types.float64 else self.builder.fptrunc
        return resize(vector, target)

    def call(self, name: str, result: Any, *values: Any) -> Any:
        if isinstance(result, ir.VectorType):
            name += f".v{result.count}{result.element.intrinsic_name}"
        kind = ir.FunctionType(result, [value.type for value in values])
        function = self.builder.module.declare_intrinsic(f"llvm.{name}", fnty=kind)
        return self.builder.call(function, values)


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _register(name: Any, result: Any, write: Callable[[Code], Any], *kinds: Any) -> None:
    type_callable(name)(lambda _: result)
    for accepted in kinds:
        lower_builtin(name, *accepted)(lambda *call: write(Code(*call)))


def primitive(result: Callable[..., Any]) -> Callable[[Callable[[Code], Any]], Callable[..., Any]]:
    """Make a kernel function from its instructions. `result` gives the type it returns."""

    def define(write: Callable[[Code], Any]) -> Callable[..., Any]:
        _register(write, result, write, [types.VarArg(types.Any)])
        return write

    return define


def _binary(name: Any, write: Callable[..., Any], compares: bool = False) -> None:
    def result(left: Any, right: Any) -> Any:
        like = _vector_among(left, right)
        return Vector(types.boolean, like.count) if like and compares else like

    pairs = (Vector, Vector), (Vector, types.Number), (types.Number, Vector)
    _register(name, result, lambda code: write(code.builder, *code.vectors()), *pairs)


for _name in (operator.add, operator.iadd):
    _binary(_name, ir.IRBuilder.fadd)
_binary(operator.sub, ir.IRBuilder.fsub)
_binary(operator.mul, ir.IRBuilder.fmul)
_binary(operator.truediv, ir.IRBuilder.fdiv)
_binary(operator.and_, ir.IRBuilder.and_)
_binary(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True)
_binary(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), compares=True)
_binary(operator.eq, lambda builder, a, b: builder.fcmp_ordered("==", a, b), compares=True)
_binary(operator.ne, lambda builder, a, b: builder.fcmp_unordered("!=", a, b), compares=True)


@primitive(lambda a, b: _vector_among(a, b))
def minimum(code: Code) -> Any:
    """minimum(a, b): the smaller, or b if either is NaN."""
    a, b = code.vectors()
    return code.builder.select(code.builder.fcmp_ordered("<", a, b), a, b)


@primitive(lambda a, b: _vector_among(a, b))
def maximum(code: Code) -> Any:
    """maximum(a, b): the larger, or b if either is NaN."""
    a, b = code.vectors()
    return code.builder.select(code.builder.fcmp_ordered(">", a, b), a, b)


@primitive(lambda mask, a, b: _vector_among(a, b) or Vector(types.float64, mask.count))
def where(code: Code) -> Any:
    """where(mask, a, b), as in NumPy."""
    return code.builder.select(code.values[0], *code.vectors(1))


@primitive(lambda a: a)
def fabs(code: Code) -> Any:
    """fabs(a): the absolute value."""
    return code.call("fabs", code.values[0].type, *code.values)


@primitive(lambda a: a)
def sqrt(code: Code) -> Any:
    """sqrt(a): the square root."""
    return code.call("sqrt", code.values[0].type, *code.values)


@primitive(lambda a, b, c: _vector_among(a, b, c) or types.float64)
def fma(code: Code) -> Any:
    """fma(a, b, c): a * b + c, rounded once. Takes three plain floats too."""
    if isinstance(code.result, Vector):
        values = code.vectors()
        return code.call("fma", values[0].type, *values)
    return code.call("fma.f64", ir.DoubleType(), *code.values)


@primitive(lambda a, b, c: _vector_among(a, b, c))
def muladd(code: Code) -> Any:
    """muladd(a, b, c): `fma` if the processor has it, as emulating it takes a call per lane."""
    values = code.vectors()
    return code.call("fmuladd", values[0].type, *values)


@primitive(lambda a: a.dtype)
def reduce_add(code: Code) -> Any:
    """reduce_add(a): the sum of the lanes."""
    vector = code.values[0]
    while half := vector.type.count // 2:
        halves = (code.shuffle(vector, vector, [*range(at, at + half)]) for at in (0, half))
        vector = code.builder.fadd(*halves)
    return code.builder.extract_element(vector, _INT(0))


@primitive(lambda mask: types.int64)
def bitmask(code: Code) -> Any:
    """bitmask(mask): a whole number with bit i set where lane i is true."""
    packed = code.builder.bitcast(code.values[0], ir.IntType(code.types[0].count))
    return code.builder.zext(packed, ir.IntType(64))


@primitive(lambda number: types.int64)
def trailing_zeros(code: Code) -> Any:
    """trailing_zeros(number): the place of the lowest bit that is set."""
    return code.builder.cttz(code.values[0], ir.IntType(1)(1))


@primitive(lambda value: Vector(value, LANES))
def broadcast(code: Code) -> Any:
    """broadcast(value): the same float in all LANES."""
    return code.broadcast(code.values[0], LANES)


@primitive(lambda value: Vector(types.float64, PIECE))
def broadcast_piece(code: Code) -> Any:
    """broadcast_piece(value): the same float64 in PIECE lanes."""
    return code.vectors()[0]


@primitive(lambda array: types.CPointer(array.dtype))
def aligned(code: Code) -> Any:
    """aligned(array): its memory from the first whole cache line on, for the functions below."""
    builder, whole = code.builder, ir.IntType(64)
    start = code.address(0, whole(0))
    rounded = builder.and_(builder.add(builder.ptrtoint(start, whole), whole(63)), whole(-64))
    return builder.inttoptr(rounded, start.type)


@primitive(lambda array, at, shape, like: types.Array(like, len(shape), "C"))
def view(code: Code) -> Any:
    """view(array, at, shape, like): its memory from an element on, as numbers typed as `like`."""
    builder, element = code.builder, code.context.get_data_type(code.result.dtype)
    size = code.context.get_constant(types.intp, code.context.get_abi_sizeof(element))
    shape = [builder.extract_value(code.values[2], axis) for axis in range(code.result.ndim)]
    strides = [*accumulate(shape[:0:-1], builder.mul, initial=size)][::-1]
    array = code.context.make_array(code.result)(code.context, builder)
    data = builder.bitcast(code.address(0), element.as_pointer())
    code.context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()


@primitive(lambda array, at: array.dtype)
def item(code: Code) -> Any:
    """item(array, at): one element by flat index, without the test for a negative index."""
    return code.builder.load(code.address(0))


@primitive(lambda array, at, value: types.none)
def put(code: Code) -> Any:
    """put(array, at, value): the reverse of `item`."""
    value = code.context.cast(code.builder, code.values[2], code.types[2], code.types[0].dtype)
    code.builder.store(value, code.address(0))
    return code.context.get_dummy_value()


@primitive(lambda array, at: Vector(array.dtype, LANES))
def load(code: Code) -> Any:
    """load(array, at): LANES consecutive elements, from a flat index."""
    return code.read(code.address(0), code.result.dtype, LANES)


@primitive(lambda array, picks, at: Vector(array.dtype, LANES))
def gather(code: Code) -> Any:
    """gather(array, picks, at): array[picks[at : at + LANES]]."""
    builder, at = code.builder, code.whole(2)
    picks = (builder.load(code.address(1, builder.add(at, at.type(i)))) for i in range(LANES))
    return code.joined([code.read(code.address(0, i), code.result.dtype, 1) for i in picks])


@primitive(lambda array, at: Vector(array.dtype, PIECE))
def load_piece(code: Code) -> Any:
    """load_piece(array, at): PIECE consecutive elements, from a flat index."""
    return code.read(code.address(0), code.result.dtype, PIECE)


def _masked_load(code: Code) -> Any:
    count = code.result.count
    limit = code.builder.sitofp(code.whole(2), ir.DoubleType())
    lanes = ir.VectorType(ir.DoubleType(), count)([float(lane) for lane in range(count)])
    mask = code.builder.fcmp_ordered("<", lanes, code.broadcast(limit, count))
    [rest] = code.vectors(3)
    address = code.builder.bitcast(code.address(0), rest.type.as_pointer())
    return code.call("masked.load", rest.type, address, _INT(1), mask, rest)


@primitive(lambda array, at, count, rest: Vector(array.dtype, LANES))
def masked_load(code: Code) -> Any:
    """masked_load(array, at, count, rest): as `load`, but lanes from `count` on hold `rest`."""
    return _masked_load(code)


@primitive(lambda array, at, count, rest: Vector(array.dtype, PIECE))
def masked_load_piece(code: Code) -> Any:
    """masked_load_piece(array, at, count, rest): as `masked_load`, for PIECE lanes."""
    return _masked_load(code)


@primitive(lambda array, at, lanes: types.none)
def store(code: Code) -> Any:
    """store(array, at, lanes): the reverse of `load`, converting to the array's type."""
    code.write(code.address(0), code.convert(code.values[2], code.types[0].dtype))
    return code.context.get_dummy_value()


@primitive(lambda array, at: types.none)
def prefetch(code: Code) -> Any:
    """prefetch(array, at): start to bring an element into the cache."""
    address = code.builder.bitcast(code.address(0), ir.IntType(8).as_pointer())
    code.call("prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))
    return code.context.get_dummy_value()
