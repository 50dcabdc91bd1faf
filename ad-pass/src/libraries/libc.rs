//! The effects of the functions of libc, libm and libstdc++.

use super::summaries::*;
use zymase_core::ir::{Barrier, Effect, Medium, Summary};

const SUMMARIES: &[(&str, Summary)] = &[
    (
        "memcmp bcmp strlen strnlen strcmp strncmp fflush rand srand random srandom drand48 lrand48 srand48 clock getenv \
        abs labs __errno_location __cxa_atexit __cxa_thread_atexit omp_get_thread_num omp_get_num_threads \
        omp_get_max_threads omp_get_wtime rust_eh_personality",
        HARMLESS,
    ),
    (
        "clock_gettime gettimeofday getrandom time rand_r pthread_mutex_unlock __cxa_guard_acquire __cxa_guard_release \
        __cxa_guard_abort lgamma_r lgammaf_r lgammal_r remquo remquof remquol",
        INERT,
    ),
    ("pthread_mutex_lock pthread_mutex_trylock", Summary { locks: true, ..INERT }),
    ("pthread_join pthread_cond_wait pthread_barrier_wait", Summary::WAIT),
    ("pthread_create", SPAWN),
    ("__kmpc_fork_call", FORK),
    ("setjmp _setjmp sigsetjmp __sigsetjmp", Summary::behind(Barrier::ReturnsTwice)),
    ("strcpy strncpy strcat strdup", COPIES_BYTES),
    ("printf vprintf __printf_chk puts putchar perror", prints(Medium::Terminal)),
    ("fprintf vfprintf __fprintf_chk putc fputs fputc", prints(Medium::File)),
    ("sprintf snprintf vsprintf vsnprintf __sprintf_chk __snprintf_chk", formats(0)),
    ("atof atoi atol atoll", PARSE),
    ("strtod strtof strtold strtol strtoll strtoul strtoull", Summary { parses: true, ..INERT }),
    ("getchar", reads(Medium::Terminal)),
    ("scanf vscanf", scans(Medium::Terminal)),
    ("fscanf vfscanf", scans(Medium::File)),
    ("sscanf vsscanf", Summary { receives: None, ..scans(Medium::File) }),
    ("fgetc getc fgets fread getline getdelim read pread pread64 readv recv mmap mmap64", reads(Medium::File)),
    (
        "fopen fopen64 tmpfile fclose rewind fseek ftell feof ferror fwrite open open64 close write writev fsync \
        remove unlink syscall",
        SYSTEM,
    ),
];

/// The streams that do not lead to a file that the program has opened.
pub const TERMINALS: &[&str] = &["stdin", "stdout", "stderr", "_ZSt3cin", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog"];

// The stems of libm's names. `prepare/libm/` gives derivatives to those that are not discrete.
const DISCRETE: &str = "lround llround lrint llrint ilogb llogb logb nan finite isinf isnan __finite __isinf __isnan \
    __fpclassify __signbit zymase_guard";
const PURE: &str = "tgamma lgamma gamma j0 j1 jn y0 y1 yn nextafter nexttoward nextup nextdown scalbln scalb \
    significand fmaxmag fminmag fmaximum fminimum fmaximum_num fminimum_num fmaximum_mag fminimum_mag \
    cabs carg creal cimag conj cproj cexp clog clog10 cpow csqrt csin ccos ctan csinh ccosh ctanh \
    casin cacos catan casinh cacosh catanh";

/// Mangled names of libstdc++, by prefix. The first match wins.
const CXX: &[(&[&str], Summary)] = &[
    (&["_ZNSi10_M_extractI", "_ZNSirsER"], scans(Medium::File)),
    (&["_ZNSi", "_ZSt7getline"], reads(Medium::File)),
    // The bytes that these write can be read back.
    (&["_ZNSo5write", "_ZNSt13basic_filebufIc", "_ZNSt14basic_ofstreamIc", "_ZNSt14basic_ifstreamIc"], SYSTEM),
    (&["_ZNSo", "_ZStls", "_ZSt16__ostream_insert"], Summary { sends: Some(Medium::File), ..formats(0) }),
    (&["_ZNSt7__cxx119to_string"], formats(0)),
    (
        &[
            "_ZNSt7__cxx1112basic_stringIc",
            "_ZNKSt7__cxx1112basic_stringIc",
            "_ZNSt7__cxx1115basic_stringbufIc",
            "_ZNKSt7__cxx1115basic_stringbufIc",
            "_ZNSt7__cxx1118basic_stringstreamIc",
            "_ZNKSt7__cxx1118basic_stringstreamIc",
            "_ZNSt7__cxx1119basic_ostringstreamIc",
            "_ZNKSt7__cxx1119basic_ostringstreamIc",
        ],
        COPIES_BYTES,
    ),
    (
        &[
            "_ZSt4endl",
            "_ZSt5flush",
            "_ZNSt8ios_base",
            "_ZNSt9basic_iosIc",
            "_ZNKSt9basic_iosIc",
            "_ZNSt6locale",
            "_ZNKSt5ctypeIc",
            "_ZNSaIcE",
            "_ZNKSt8__detail20_Prime_rehash_policy",
        ],
        INERT,
    ),
    (&["_ZSt11_Hash_bytes", "_ZNSt6chrono3_V2", "_ZSt19uncaught_exception", "_ZSt18uncaught_exception"], HARMLESS),
    (&["_ZNSt6thread15_M_start_thread"], SPAWN),
];

const EIGEN_ALLOCATE: &str = "_ZN5Eigen8internal23handmade_aligned_mallocEmm";
const EIGEN_REALLOCATE: &str = "_ZN5Eigen8internal24handmade_aligned_reallocEPvmm";

/// Whether this allocator's blocks are freed through a pointer that lies just before them.
pub fn puts_header(symbol: &str) -> bool {
    [EIGEN_ALLOCATE, EIGEN_REALLOCATE].contains(&symbol)
}

/// The name itself, then without the letter for `float` or `long double`. Old headers ask for `__exp_finite`.
pub fn stems(name: &str) -> impl Iterator<Item = &str> {
    let name = name.strip_prefix("__").and_then(|rest| rest.strip_suffix("_finite")).unwrap_or(name);
    [Some(name), name.strip_suffix(['f', 'l'])].into_iter().flatten()
}

/// `mul` or `div`, for the compiler's helpers such as `__divdc3`.
pub fn complex_arithmetic(symbol: &str) -> Option<&str> {
    let operation = symbol.strip_prefix("__")?.strip_suffix("c3")?.strip_suffix(['s', 'd', 'x'])?;
    matches!(operation, "mul" | "div").then_some(operation)
}

pub fn effect_of(symbol: &str) -> Option<Effect> {
    let allocate = |size, count, align| Effect::Allocate { size, count, unit: 1, align, on_stack: false };
    let has_stem_in = |list: &str| stems(symbol).any(|stem| list.split(' ').any(|name| name == stem));
    if let Some(rest) = ["_Znwm", "_Znam"].iter().find_map(|new| symbol.strip_prefix(new)) {
        let rest = rest.strip_suffix("RKSt9nothrow_t").unwrap_or(rest);
        return matches!(rest, "" | "St11align_val_t").then(|| allocate(0, None, (!rest.is_empty()).then_some(1)));
    }
    if let Some(rest) = ["_ZdlPv", "_ZdaPv"].iter().find_map(|delete| symbol.strip_prefix(delete)) {
        let rest = rest.strip_prefix('m').unwrap_or(rest).trim_end_matches("RKSt9nothrow_t");
        return matches!(rest, "" | "St11align_val_t").then_some(Effect::Free { size: None });
    }
    Some(match symbol {
        EIGEN_ALLOCATE => allocate(0, None, Some(1)),
        EIGEN_REALLOCATE => Effect::Reallocate { old_size: Some(2), size: 1, align: None },
        "_ZN5Eigen8internal21handmade_aligned_freeEPv" => Effect::Free { size: None },
        _ if symbol.starts_with("_Z") => {
            Effect::Opaque(CXX.iter().find(|row| row.0.iter().any(|prefix| symbol.starts_with(prefix)))?.1)
        }
        "malloc" => allocate(0, None, None),
        "calloc" => allocate(0, Some(1), None),
        "aligned_alloc" | "memalign" => allocate(1, None, Some(0)),
        "realloc" => Effect::Reallocate { old_size: None, size: 1, align: None },
        "free" => Effect::Free { size: None },
        "__dynamic_cast" => Effect::Arithmetic,
        _ if has_stem_in(DISCRETE) => Effect::Discrete,
        _ if has_stem_in(PURE) || complex_arithmetic(symbol).is_some() => Effect::Arithmetic,
        _ => {
            // glibc has these in one version for each edition of the standard.
            let name = symbol.trim_start_matches("__isoc99_").trim_start_matches("__isoc23_");
            Effect::Opaque(SUMMARIES.iter().find(|row| row.0.split(' ').any(|it| it == name))?.1)
        }
    })
}
