//! Result codes, and the record of each thread's last failure.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use maskwright::{Error, Place};

/// How a call went. Later versions may add codes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum mw_result {
    /// Success.
    MW_OK = 0,
    /// A null pointer, invalid UTF-8, a token or row out of range, or an unknown option.
    MW_ERROR_ARGUMENT = 1,
    /// A list does not fit the buffer. `count` says how long it is.
    MW_ERROR_SHORT_BUFFER = 2,
    /// The tokenizer cannot be read or used.
    MW_ERROR_VOCABULARY = 3,
    /// The grammar is malformed, matches nothing, or asks for what cannot be enforced.
    MW_ERROR_GRAMMAR = 4,
    /// The request went past one of the limits. A matcher stays failed; all else carries on.
    MW_ERROR_LIMIT = 5,
    /// The matcher is in use by another call, or is given twice in a batch.
    MW_ERROR_BUSY = 6,
    /// A bug in the library. A matcher that met it can only be freed; all else carries on.
    MW_ERROR_PANIC = 7,
}

/// Why a call failed. Later versions add fields at the end.
#[repr(C)]
pub struct mw_error {
    /// What the call returned.
    pub code: mw_result,
    /// A sentence for people, in UTF-8, with the place in it.
    pub message: *const c_char,
    /// The JSON pointer of a fault in a schema or a tag, or null.
    pub pointer: *const c_char,
    /// The line of a fault in a grammar's text, from 1; or 0.
    pub line: usize,
    /// The character in that line, from 1; or 0.
    pub column: usize,
    /// The name of the field of mw_limits that was passed, or null.
    pub limit: *const c_char,
    /// What that limit was set to.
    pub limit_value: u64,
}

/// A failure on its way to the caller.
pub(crate) struct Failure(Box<Record>);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

struct Record {
    error: mw_error,
    /// What `error` points to.
    strings: Vec<CString>,
}

impl Record {
    fn keep(&mut self, text: &str) -> *const c_char {
        let text = CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default();
        self.strings.push_mut(text).as_ptr()
    }
}

impl Failure {
    #[cold]
    pub(crate) fn new(code: mw_result, message: &str) -> Self {
        let (null, strings) = (ptr::null(), Vec::new());
        let error = mw_error {
            code,
            message: null,
            pointer: null,
            line: 0,
            column: 0,
            limit: null,
            limit_value: 0,
        };
        let mut record = Record { error, strings };
        record.error.message = record.keep(message);
        Self(Box::new(record))
    }

    #[cold]
    pub(crate) fn argument(name: &str, fault: &str) -> Self {
        Self::new(mw_result::MW_ERROR_ARGUMENT, &format!("`{name}` {fault}"))
    }

    #[cold]
    fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Self::new(mw_result::MW_ERROR_PANIC, &format!("internal error: {cause}"))
    }

    #[cold]
    fn report(self) -> mw_result {
        let code = self.0.error.code;
        // A thread that is ending has no slot left, and gets the code alone.
        _ = LAST.try_with(|last| last.replace(Some(self)));
        code
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        let Self(mut record) = Self::new(mw_result::MW_ERROR_ARGUMENT, &error.to_string());
        match error {
            Error::Vocabulary(_) => record.error.code = mw_result::MW_ERROR_VOCABULARY,
            Error::Grammar(error) => {
                record.error.code = mw_result::MW_ERROR_GRAMMAR;
                match error.place {
                    Place::Whole => {}
                    Place::Pointer(pointer) => record.error.pointer = record.keep(&pointer),
                    Place::Text { line, column, .. } => {
                        (record.error.line, record.error.column) = (line, column);
                    }
                }
            }
            Error::Limit(error) => {
                record.error.code = mw_result::MW_ERROR_LIMIT;
                record.error.limit = record.keep(&error.limit.to_string());
                record.error.limit_value = error.value;
            }
            _ => {}
        }
        Self(record)
    }
}

thread_local! {
    static LAST: RefCell<Option<Failure>> = const { RefCell::new(None) };
}

/// Runs the body of an exported function, so that no failure or panic gets past it.
#[inline]
pub(crate) fn call(body: impl FnOnce() -> Outcome) -> mw_result {
    let outcome = catch_unwind(AssertUnwindSafe(body));
    match outcome.unwrap_or_else(|payload| Err(Failure::from_panic(payload))) {
        Ok(()) => mw_result::MW_OK,
        Err(failure) => failure.report(),
    }
}

/// Drops a handle, so that no panic gets past that.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    call(|| {
        drop(handle);
        Ok(())
    });
}

/// This thread's last failure, or null if it has had none. The library owns it, and it is valid
/// until the next call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn mw_last_error() -> *const mw_error {
    let find = |last: &RefCell<Option<Failure>>| {
        last.borrow().as_ref().map(|failure| &raw const failure.0.error)
    };
    LAST.try_with(find).ok().flatten().unwrap_or(ptr::null())
}
