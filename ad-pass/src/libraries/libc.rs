//! The C library and POSIX, apart from [libm](super::libm).

use super::common::library::{Canary, Library, Tested};
use super::common::property::{Property, mentions};
use super::common::rule::Row::Words;
use super::common::rule::{Row, Rule, Rules};
use super::common::summaries::*;
use super::libstdcxx::COPIES_BYTES;
use zymase_core::ir::{Barrier, Effect, Medium, Summary, ThreadUse};

/// The stems of the names that a program may well use for something else, each with the letters of its signature.
pub const PROTOTYPES: &str =
    "abs:ii labs:ll rand:i srand:vi random:l srandom:vi drand48:f lrand48:l srand48:vl time:lp clock:l";

const ROWS: &[Row] = &[
    Words("malloc", Rule::allocate(0, None)),
    Words("calloc", Rule::Effect(Effect::Allocate { size: 0, count: Some(1), unit: 1, align: None, on_stack: false })),
    Words("aligned_alloc memalign", Rule::allocate(1, Some(0))),
    Words("realloc", Rule::Effect(Effect::Reallocate { old_size: None, size: 1, align: None })),
    Words("free", Rule::Effect(Effect::Free { size: None })),
    Words(
        "memcmp bcmp strlen strnlen strcmp strncmp fflush rand srand random srandom drand48 lrand48 srand48 clock \
        getenv abs labs __errno_location __cxa_atexit",
        Rule::opaque(HARMLESS),
    ),
    Words("clock_gettime gettimeofday getrandom time rand_r pthread_mutex_unlock", Rule::opaque(INERT)),
    Words("pthread_mutex_lock pthread_mutex_trylock", Rule::opaque(Summary { locks: true, ..INERT })),
    Words("pthread_join pthread_cond_wait pthread_barrier_wait", Rule::opaque(Summary::WAIT)),
    Words("pthread_create", Rule::opaque(SPAWN)),
    Words("setjmp _setjmp sigsetjmp __sigsetjmp", Rule::opaque(Summary::behind(Barrier::ReturnsTwice))),
    Words("strcpy strncpy strcat strdup", Rule::opaque(COPIES_BYTES)),
    Words("printf vprintf __printf_chk puts putchar perror", Rule::opaque(prints(Medium::Terminal))),
    Words("fprintf vfprintf __fprintf_chk putc fputs fputc", Rule::opaque(prints(Medium::File))),
    Words("sprintf snprintf vsprintf vsnprintf __sprintf_chk __snprintf_chk", Rule::opaque(formats(0))),
    Words("atof atoi atol atoll", Rule::opaque(PARSE)),
    Words("strtod strtof strtold strtol strtoll strtoul strtoull", Rule::opaque(Summary { parses: true, ..INERT })),
    Words("getchar", Rule::opaque(reads(Medium::Terminal))),
    Words("scanf vscanf", Rule::opaque(scans(Medium::Terminal))),
    Words("fscanf vfscanf", Rule::opaque(scans(Medium::File))),
    Words("sscanf vsscanf", Rule::opaque(Summary { receives: None, ..scans(Medium::File) })),
    Words(
        "fgetc getc fgets fread getline getdelim read pread pread64 readv recv mmap mmap64",
        Rule::opaque(reads(Medium::File)),
    ),
    Words(
        "fopen fopen64 tmpfile fclose rewind fseek ftell feof ferror fwrite open open64 close write writev fsync \
        remove unlink syscall",
        Rule::opaque(SYSTEM),
    ),
];

pub const LIBRARY: Library = Library {
    symbols: Rules { rows: ROWS, computed: rule_for_edition },
    has: |name, property| match property {
        Property::IsTerminal => ["stdin", "stdout", "stderr"].contains(&name),
        Property::Synchronises => name.contains("pthread_mutex_"),
        Property::Pauses => mentions(name, &["sleep", "yield"]),
        Property::RunsOnGpu => ["bcmp", "memcmp"].contains(&name),
        _ => false,
    },
    // Locks other than std's end in a futex.
    thread_use: |callee, summary| {
        let may_block = summary?.barrier() == Some(Barrier::NoBody) && ["syscall", "sem_wait"].contains(&callee);
        may_block.then_some(ThreadUse::Waits)
    },
    ..Library::new(
        "libc",
        &[Tested::System("glibc", &["2.36"])],
        &[
            Canary::Test("c/tests/plugin/programs.rs", "memory"),
            Canary::Test("c/tests/plugin/errors.rs", "what_code_with_no_ir_does_is_followed_or_stops_the_program"),
        ],
    )
};

/// glibc has some functions in one version for each edition of the standard.
fn rule_for_edition(symbol: &str) -> Option<Rule> {
    let name = symbol.strip_prefix("__isoc99_").or(symbol.strip_prefix("__isoc23_"))?;
    Rules::rows(ROWS).in_rows(name).filter(|rule| rule.summary().is_some())
}
