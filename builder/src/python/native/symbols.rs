//! Which of Emscripten's symbols mean the same in WASI, which are adapted, and which are refused.
//!
//! Both C libraries derive from musl. They agree on the numbers in `errno`, on 64-bit `time_t` and
//! `off_t`, and on a 128-bit `long double`. Before you list a function as the same, compare each
//! constant and struct that it takes. These are known to differ, and so are left out:
//!
//! | functions | difference |
//! | --- | --- |
//! | `open`, `fcntl`, `access`, `poll`, sockets | the values of their flags |
//! | `stat`, `readdir`, `getrusage`, `times` | the layout of their structs |
//! | `clock_getres`, `clock_nanosleep`, `clock` | how a clock is named, and the size of `clock_t` |
//! | `signal`, `sigaction`, `mmap`, `dlopen`, `pthread_create` | absent from WASI, or only imitated |
//! | C++ streams, locales, threads and files | not compared |

/// A symbol is adapted if one of the [`ADAPTERS`] exports it with this prefix.
pub const ADAPTER_PREFIX: &str = "emscripten:";
/// Libraries that `build.rs` assembles from the `.wat` files here. Each is linked only if it is used.
pub const ADAPTERS: [(&str, &[u8]); 2] = [
    ("libc", include_bytes!(concat!(env!("OUT_DIR"), "/libc.wasm"))),
    ("arithmetic", include_bytes!(concat!(env!("OUT_DIR"), "/arithmetic.wasm"))),
];

pub const THREW: &str = "threw an exception, which cannot be caught in a plugin";

/// Python's own interface. Its structs have the same layout on both platforms.
const PYTHON_PREFIXES: [&str; 3] = ["Py", "_Py", "PY_"];

/// Each also has a form for `float` that ends in `f`, and one for `long double` that ends in `l`.
const MATH: &str = "
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs
    fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 logb
    lrint lround modf nan nearbyint nextafter pow remainder remquo rint round scalbn sin sincos sinh sqrt
    tan tanh tgamma trunc
    cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog conj cpow cproj creal csin
    csinh csqrt ctan ctanh";

const SAME: [&str; 8] = [
    // Numbers, strings and memory. Neither platform has floating-point flags or rounding modes.
    "abs labs llabs div ldiv lldiv rand srand qsort bsearch atof atoi atol atoll
     strtod strtof strtold strtol strtoll strtoul strtoull
     feclearexcept fegetround feraiseexcept fetestexcept
     bcmp memchr memcmp memcpy memmem memmove memrchr memset stpcpy strcasecmp strcat strchr strcmp strcpy
     strcspn strdup strlen strncasecmp strncat strncmp strncpy strndup strnlen strpbrk strrchr strspn strstr
     strtok strtok_r wcschr wcscmp wcscpy wcslen wcsncmp wmemchr wmemcmp wmemcpy wmemmove wmemset
     isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit
     tolower toupper",
    // WASI aligns blocks to 16 bytes, which satisfies Emscripten's 8.
    "aligned_alloc calloc free malloc malloc_usable_size posix_memalign realloc",
    // The names that `sysconf` takes have musl's numbers in both.
    "__assert_fail __cxa_atexit __errno_location abort atexit exit getcwd getentropy getenv strerror
     strerror_r sysconf",
    // `FILE` is opaque, and `iovec`, `EOF` and the `SEEK_` constants agree. One difference remains: among
    // variadic arguments, WASI aligns a `long double` to 16 bytes and Emscripten to 8. So `printf` and its
    // relatives read one correctly only if the arguments before it fill a multiple of 16 bytes, or none.
    "stdin stdout stderr clearerr feof ferror fflush fgetc fgets fileno fopen fputc fputs fread
     fseek fseeko ftell ftello fwrite getc perror putc putchar puts rewind ungetc
     fprintf iprintf printf snprintf sprintf vfprintf vprintf vsnprintf vsprintf __small_printf fscanf sscanf
     close isatty lseek read readv write writev",
    // `locale_t` is opaque, and `lconv` and the `LC_` constants are musl's.
    "freelocale localeconv newlocale setlocale strtod_l strtof_l strtold_l uselocale",
    // `timespec` agrees. WASI's `tm` has one more field at its end, which these neither read nor write.
    "difftime gmtime gmtime_r localtime localtime_r nanosleep time",
    // There is one thread. The types have musl's sizes, and are all zeros at first.
    "pthread_cond_broadcast pthread_cond_destroy pthread_cond_init pthread_cond_signal
     pthread_condattr_destroy pthread_condattr_init pthread_equal pthread_getspecific pthread_key_create
     pthread_key_delete pthread_mutex_destroy pthread_mutex_init pthread_mutex_lock pthread_mutex_trylock
     pthread_mutex_unlock pthread_mutexattr_destroy pthread_mutexattr_init pthread_mutexattr_settype
     pthread_once pthread_self pthread_setspecific sched_yield",
    // Both use LLVM's libc++abi.
    "__cxa_guard_abort __cxa_guard_acquire __cxa_guard_release __cxa_pure_virtual __dynamic_cast
     _ZSt9terminatev _ZSt7nothrow",
];

/// Both use version 2 of libc++'s ABI. A mangled name is the same if it is a member, the virtual table or
/// the type information of one of these, none of which holds a type from the C library.
const SAME_IN_CPP: &str = "
    St9exception St9bad_alloc St20bad_array_new_length St8bad_cast St11logic_error St12domain_error
    St16invalid_argument St12length_error St12out_of_range St13runtime_error St11range_error
    St14overflow_error St3__217bad_function_call St3__212basic_stringIc St3__219__shared_weak_count
    St3__212__next_prime St3__213__hash_memory St3__29to_string 10__cxxabiv1";
/// What may come before those in a name.
const CPP_PREFIXES: [&str; 6] = ["_ZN", "_ZNK", "_ZTV", "_ZTVN", "_ZTI", "_ZTIN"];
/// The forms of `new` and `delete`.
const CPP_ALLOCATION: [&str; 4] = ["_Znwm", "_Znam", "_ZdlPv", "_ZdaPv"];

/// Emscripten's compiler calls these when a format has no `long double`, or no floating-point number.
const RENAMED: [(&str, &str); 4] = [
    ("fiprintf", "fprintf"),
    ("siprintf", "sprintf"),
    ("__small_fprintf", "fprintf"),
    ("__small_sprintf", "sprintf"),
];

/// Functions that are refused with a better explanation than their name.
const REFUSED: [(&str, &str); 4] = [
    ("__cxa_allocate_exception __cxa_rethrow __cxa_throw", THREW),
    ("_Unwind_RaiseException", "panicked, and a panic cannot be caught in a plugin"),
    ("__wasm_longjmp", "called `longjmp`, which is not available in a plugin"),
    ("pthread_cond_wait", "waited for another thread, and a plugin has only one"),
];

pub enum Verdict<'a> {
    /// It can be linked to WASI's symbol of this name.
    Same(&'a str),
    /// What the library did, if it calls the function.
    Refused(&'static str),
    Unchecked,
}

pub fn verdict(name: &str) -> Verdict<'_> {
    if let Some((_, new_name)) = RENAMED.iter().find(|(old_name, _)| *old_name == name) {
        Verdict::Same(new_name)
    } else if let Some((_, reason)) = REFUSED.iter().find(|(names, _)| lists(names, name)) {
        Verdict::Refused(reason)
    } else if is_same_in_c(name) || is_same_in_cpp(name) {
        Verdict::Same(name)
    } else {
        Verdict::Unchecked
    }
}

fn is_same_in_c(name: &str) -> bool {
    PYTHON_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || SAME.iter().any(|names| lists(names, name))
        || lists(MATH, name)
        || name.strip_suffix(['f', 'l']).is_some_and(|stem| lists(MATH, stem))
}

fn is_same_in_cpp(name: &str) -> bool {
    let is_listed = |rest: &str| SAME_IN_CPP.split_whitespace().any(|class| rest.starts_with(class));
    CPP_ALLOCATION.iter().any(|prefix| name.starts_with(prefix))
        || CPP_PREFIXES.iter().filter_map(|prefix| name.strip_prefix(prefix)).any(is_listed)
}

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}
