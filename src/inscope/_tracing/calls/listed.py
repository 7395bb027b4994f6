"""The table of calls into the standard library, NumPy and absl. What is not here is refused."""

from __future__ import annotations

import enum
import functools
import types

import numpy as np

from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.calls.catalogue import Catalogue


class Rule(enum.Enum):
    PURE = enum.auto()
    """Depends only on its arguments' values: runs now, in the entry, or after the graph."""
    TEXT = enum.auto()
    """Pure, and gives a string."""
    INSPECTS = enum.auto()
    """Describes what its arguments are, and needs no tensor's value: runs now."""
    FILLS = enum.auto()
    """Changes the array that is its first argument, and nothing else."""
    SEEDED = enum.auto()
    """Makes a random generator from a seed."""
    DRAWS = enum.auto()
    """A method of a random generator, which the region must have made itself."""
    REPLAYED = enum.auto()
    """Only leaves the function: runs after the graph, in order, under its branch's condition."""
    READ = enum.auto()
    """Reads a setting: runs in the entry on every call, and its result is guarded."""
    TRUSTED = enum.auto()
    """Runs now, as a library's function does."""
    REWRITTEN = enum.auto()
    """Traced like the user's code, so that each call that it makes is looked up here in turn."""
    REFUSED = enum.auto()


_NUMPY = """
    all allclose amax amin angle any append apply_along_axis arange argmax argmin argpartition
    argsort argwhere around array array_equal array_equiv array_split asanyarray asarray
    ascontiguousarray asfortranarray atleast_1d atleast_2d atleast_3d average bartlett bincount
    blackman block broadcast_arrays broadcast_shapes broadcast_to can_cast choose clip column_stack
    compress concatenate convolve copy corrcoef correlate count_nonzero cov cross cumprod cumsum
    delete diag diag_indices diagflat diagonal diff digitize dot dsplit dstack ediff1d einsum
    einsum_path empty empty_like expand_dims extract eye fix flatnonzero flip fliplr flipud
    frombuffer fromfunction fromiter full full_like geomspace gradient hamming hanning histogram
    histogram2d histogram_bin_edges hsplit hstack i0 identity imag in1d indices inner insert interp
    intersect1d isclose iscomplex iscomplexobj isin isneginf isposinf isreal isrealobj issubdtype
    iterable ix_ kaiser kron lexsort linspace logspace max mean median meshgrid min min_scalar_type
    moveaxis nan_to_num nanargmax nanargmin nancumsum nanmax nanmean nanmedian nanmin nanpercentile
    nanprod nanquantile nanstd nansum nanvar ndenumerate ndim ndindex nonzero ones ones_like outer
    packbits pad partition percentile piecewise poly polyder polyfit polyint polymul polyval prod
    promote_types ptp quantile ravel ravel_multi_index real repeat reshape resize result_type roll
    rollaxis roots rot90 round searchsorted select setdiff1d setxor1d shape sinc size sort split
    squeeze stack std sum swapaxes take take_along_axis tensordot tile trace transpose trapezoid
    trapz tri tril tril_indices trim_zeros triu triu_indices union1d unique unpackbits unravel_index
    unwrap vander var vdot vsplit vstack where zeros zeros_like
    bool_ bytes_ str_ complex64 complex128 float16 float32 float64 longdouble int8 int16 int32 int64
    intc intp longlong uint8 uint16 uint32 uint64 ulonglong datetime64 timedelta64
    dtype dtype.* finfo iinfo iinfo.* generic.* integer.* floating.* float32.* float64.* ndarray.*
    ufunc.accumulate ufunc.outer ufunc.reduce ufunc.reduceat vectorize vectorize.__call__
    c_.__getitem__ r_.__getitem__ s_.__getitem__ mgrid.__getitem__ ogrid.__getitem__
    lib.stride_tricks.sliding_window_view
"""
_MATH = """
    acos acosh asin asinh atan atanh cos cosh exp isclose isfinite isinf isnan log log10 sin sinh
    sqrt tan tanh
"""
_REAL_MATH = """
    atan2 cbrt ceil comb copysign degrees dist erf erfc exp2 expm1 fabs factorial floor fma fmod
    frexp gamma gcd hypot isqrt lcm ldexp lgamma log1p log2 modf nextafter perm pow radians
    remainder sumprod trunc ulp
"""
_PATH_TEXT = """
    basename commonpath commonprefix dirname isabs join normcase normpath split splitdrive splitext
"""
_PATH_STATE = """
    abspath exists expanduser expandvars getmtime getsize isdir isfile islink lexists realpath
    relpath
"""
_LOG = "debug info warning warn error critical fatal log"


def _of(cls: str, methods: str) -> str:
    return " ".join(f"{cls}.{name}" for name in methods.split())


TABLE: dict[Rule, dict[str, str]] = {
    Rule.PURE: {
        "_string": "formatter_field_name_split formatter_parser",
        "base64": "b16decode b16encode b32decode b32encode b64decode b64encode urlsafe_b64encode",
        "binascii": "a2b_hex b2a_hex crc32 hexlify unhexlify",
        "bisect": "bisect_left bisect_right",
        "builtins": "ascii bin bytes chr complex hex oct ord bytes.fromhex bytes.maketrans"
        " float.fromhex int.from_bytes str.maketrans",
        "cmath": f"{_MATH} phase polar rect",
        "collections": "namedtuple",
        "datetime": "date date.isoformat date.toordinal date.weekday datetime datetime.isoformat"
        " timedelta timedelta.*",
        "decimal": "Decimal Decimal.*",
        "difflib": "get_close_matches",
        "enum": "EnumMeta.* Enum.* Flag.* IntFlag.*",
        "fnmatch": "filter fnmatch fnmatchcase translate",
        "fractions": "Fraction Fraction.*",
        "json": "loads",
        "keyword": "iskeyword",
        "math": f"{_MATH} {_REAL_MATH}",
        "ntpath": _PATH_TEXT,
        "numpy": _NUMPY,
        "numpy.fft": "fft fft2 fftfreq fftn fftshift ifft ifft2 ifftn ifftshift irfft irfft2 irfftn"
        " rfft rfft2 rfftfreq rfftn",
        "numpy.linalg": "cholesky cond det eig eigh eigvals eigvalsh inv lstsq matrix_power"
        " matrix_rank multi_dot norm pinv qr slogdet solve svd",
        "numpy.polynomial": "chebyshev.chebgauss hermite.hermgauss hermite_e.hermegauss"
        " laguerre.laggauss legendre.leggauss",
        "operator": "countOf index indexOf",
        "os": "fsdecode fsencode fspath",
        "pathlib": "PurePath.* _abc.PurePathBase.*",
        "posixpath": _PATH_TEXT,
        "re": "compile escape findall finditer fullmatch match search split sub subn"
        " Pattern.* Match.*",
        "statistics": "fmean geometric_mean harmonic_mean mean median median_high median_low mode"
        " pstdev pvariance quantiles stdev variance",
        "string": "capwords",
        "struct": "calcsize pack unpack unpack_from Struct.pack Struct.unpack",
        "sys": "intern",
        "textwrap": "dedent fill indent shorten wrap",
        "types": "GenericAlias",
        "unicodedata": "category combining east_asian_width lookup name normalize",
        "zlib": "adler32 compress crc32 decompress",
    },
    Rule.TEXT: {
        "json": "dumps",
        "numpy": "array2string array_repr array_str format_float_positional"
        " format_float_scientific",
        "pprint": "pformat",
    },
    Rule.INSPECTS: {
        "builtins": "issubclass object",
        "inspect": "getdoc getfile getfullargspec getmodule getmro getsource signature",
        "typing": "get_args get_origin get_type_hints",
    },
    Rule.FILLS: {"numpy": "copyto fill_diagonal place put put_along_axis putmask"},
    Rule.SEEDED: {
        "numpy.random": "default_rng Generator MT19937 PCG64 Philox RandomState SeedSequence",
        "random": "Random",
    },
    Rule.DRAWS: {
        "_random": "Random.getrandbits Random.random",
        "numpy.random": "Generator.* RandomState.*",
        "random": "Random.*",
    },
    Rule.REPLAYED: {
        "absl.logging": f"{_LOG} vlog {_of('ABSLLogger', _LOG)}",
        "builtins": "print",
        "logging": f"{_LOG} {_of('Logger', _LOG)} {_of('LoggerAdapter', _LOG)}",
        "pprint": "pp pprint",
        "warnings": "warn",
    },
    Rule.READ: {
        "absl.flags": "FlagValues.__getattr__ FlagHolder.value",
        "absl.logging": "get_verbosity level_debug level_info vlog_is_on",
        "builtins": "__import__",
        "importlib": "import_module",
        "importlib.metadata": "version",
        "importlib.util": "find_spec",
        "logging": "getLogger Logger.getEffectiveLevel Logger.isEnabledFor",
        "multiprocessing": "cpu_count",
        "ntpath": _PATH_STATE,
        "os": "cpu_count environ.__getitem__ getcwd getenv getpid process_cpu_count",
        "pathlib": "Path.exists Path.is_dir Path.is_file",
        "platform": "architecture machine node platform processor python_implementation"
        " python_version python_version_tuple release system uname version",
        "posixpath": _PATH_STATE,
        "socket": "gethostname",
        "sys": "getrecursionlimit",
        "threading": "current_thread get_ident main_thread",
    },
    Rule.TRUSTED: {
        "contextlib": "contextmanager",
        "functools": "update_wrapper wraps",
        "sys": "exc_info exception",
    },
    Rule.REWRITTEN: {"argparse": "Namespace Namespace.* _AttributeHolder.*"},
    Rule.REFUSED: {"numpy": _of("ndarray", "dump resize setflags tofile")},
}
"""A later rule overrides an earlier one."""

MODULES: dict[str, Rule] = {
    **dict.fromkeys(("abc", "collections", "_collections_abc", "collections.abc"), Rule.REWRITTEN),
    **dict.fromkeys(("colorsys", "contextlib", "dataclasses", "enum", "functools"), Rule.REWRITTEN),
    **dict.fromkeys(("graphlib", "heapq", "inspect", "numbers", "reprlib"), Rule.REWRITTEN),
    **dict.fromkeys(("shlex", "statistics", "string", "types", "typing"), Rule.REWRITTEN),
    **dict.fromkeys(("urllib.parse", "weakref", "_weakrefset"), Rule.REWRITTEN),
    # An assertion of a test looks at what the trace has, as it does under `tf.function`.
    **dict.fromkeys(("unittest.case", "absl.testing.absltest"), Rule.TRUSTED),
}
"""The rule for the other Python functions and classes that these modules define."""

_DISPATCH = functools.singledispatch(lambda _: None).dispatch.__code__
"""Each generic function has a function of its own that looks into its registry."""
_listed = Catalogue(TABLE, Origin.STANDARD)


def rule_of(function: object) -> Rule:
    if (rule := _listed.find(function)) is not None:
        return rule
    if type(function) is types.FunctionType and function.__code__ is _DISPATCH:
        return Rule.READ
    if type(function) is np.ufunc:
        # One made by `frompyfunc` takes only objects, and calls Python.
        return Rule.PURE if any("O" not in each for each in function.types) else Rule.REFUSED
    if origins.origin_of(function) is not Origin.STANDARD or not _is_python(function):
        return Rule.REFUSED
    return MODULES.get(origins.module_of(function), Rule.REFUSED)


def _is_python(function: object) -> bool:
    if issubclass(type(function), type):
        return any(type(member) is types.FunctionType for member in vars(function).values())
    return type(function) is types.FunctionType
