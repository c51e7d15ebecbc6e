//! Checks the caller's pointers and turns them into references. Each function takes the name of the
//! argument, for the message.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use crate::error::{Failure, Outcome, call, mw_result};

/// Bytes with their length, and with no need for a final NUL. They are UTF-8 unless the call says
/// otherwise.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_str {
    data: *const c_char,
    size: usize,
}

impl mw_str {
    /// A view for the caller. It must not be read on this side once `bytes` are gone.
    pub(crate) fn lend(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        let bytes = bytes.as_ref();
        Self { data: bytes.as_ptr().cast(), size: bytes.len() }
    }

    pub(crate) fn bytes(&self, name: &str) -> Outcome<&[u8]> {
        // SAFETY: only those that come from the caller are read, under the header's rules.
        unsafe { array(self.data.cast(), self.size, name) }
    }

    pub(crate) fn text(&self, name: &str) -> Outcome<&str> {
        str::from_utf8(self.bytes(name)?)
            .map_err(|error| Failure::argument(name, &format!("is not UTF-8: {error}")))
    }

    /// `None` if it is empty, as an option that is not set is.
    pub(crate) fn optional_text(&self, name: &str) -> Outcome<Option<&str>> {
        Ok(Some(self.text(name)?).filter(|text| !text.is_empty()))
    }
}

#[inline]
pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Outcome<T> {
    argument.ok_or_else(|| Failure::argument(name, "is null"))
}

/// Runs a function whose one output is `out`, which is checked before `body` can change anything.
#[inline]
pub(crate) fn answer<T>(
    out: Option<&mut MaybeUninit<T>>,
    body: impl FnOnce() -> Outcome<T>,
) -> mw_result {
    call(|| {
        let out = required(out, "out")?;
        out.write(body()?);
        Ok(())
    })
}

/// A pointer that a slice of `count` may be made from.
#[inline]
fn checked<T>(data: *const T, count: usize, name: &str) -> Outcome<*const T> {
    let fault = match count {
        0 => return Ok(ptr::dangling()),
        _ if data.is_null() => "is null",
        _ if !data.is_aligned() => "is not aligned",
        _ if count > isize::MAX as usize / size_of::<T>() => "is longer than memory",
        _ => return Ok(data),
    };
    Err(Failure::argument(name, fault))
}

/// # Safety
/// Unless `data` is null, `count` elements can be read there, and do not change, during `'a`.
#[inline]
pub(crate) unsafe fn array<'a, T>(data: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    // SAFETY: `checked` sees to all that the caller does not.
    checked(data, count, name).map(|data| unsafe { slice::from_raw_parts(data, count) })
}

/// As [`array`], where null stands for a default.
pub(crate) unsafe fn optional_array<'a, T>(
    data: *const T,
    count: usize,
    name: &str,
) -> Outcome<Option<&'a [T]>> {
    // SAFETY: the conditions are the same.
    (!data.is_null()).then(|| unsafe { array(data, count, name) }).transpose()
}

/// # Safety
/// Unless `data` is null, `count` elements can be written there, by nothing else, during `'a`.
#[inline]
pub(crate) unsafe fn array_mut<'a, T>(
    data: *mut T,
    count: usize,
    name: &str,
) -> Outcome<&'a mut [T]> {
    // SAFETY: `checked` sees to all that the caller does not.
    checked(data, count, name)
        .map(|data| unsafe { slice::from_raw_parts_mut(data.cast_mut(), count) })
}

/// Runs a function that copies a list out.
///
/// # Safety
/// As [`array_mut`], for `out` and `capacity`.
pub(crate) unsafe fn answer_list<T: Copy>(
    out: *mut T,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
    body: impl FnOnce() -> Outcome<Vec<T>>,
) -> mw_result {
    call(|| {
        // SAFETY: the caller vouches for it.
        let out = unsafe { array_mut(out.cast::<MaybeUninit<T>>(), capacity, "out") }?;
        let count = required(count, "count")?;
        let list = body()?;
        count.write(list.len());
        let Some(out) = out.get_mut(..list.len()) else {
            let message = format!("{} elements do not fit a buffer of {capacity}", list.len());
            return Err(Failure::new(mw_result::MW_ERROR_SHORT_BUFFER, &message));
        };
        out.write_copy_of_slice(&list);
        Ok(())
    })
}

/// Reads an option struct of any version. Fields that the caller's header lacks are zero, and those
/// that this library lacks must be.
///
/// # Safety
/// `T` starts with its `struct_size`, is valid as all zeros, and ends in no padding, where a later
/// field would meet stray bytes. Unless `options` is null, that many bytes can be read there.
pub(crate) unsafe fn read_options<T>(options: *const T, name: &str) -> Outcome<T> {
    const LARGEST: usize = 4096;
    let mut known = MaybeUninit::<T>::zeroed();
    // SAFETY: the caller vouches for it.
    if let Some(&size) = unsafe { options.cast::<usize>().as_ref() } {
        if !(1..=LARGEST).contains(&size) || !size.is_multiple_of(size_of::<usize>()) {
            return Err(Failure::argument(name, "needs its struct_size set to its sizeof"));
        }
        let (bytes, shared) = (options.cast::<u8>(), size.min(size_of::<T>()));
        // SAFETY: both ranges are within the caller's `size` bytes, and the first is within `known`.
        let newer = unsafe {
            bytes.copy_to_nonoverlapping(known.as_mut_ptr().cast(), shared);
            slice::from_raw_parts(bytes.add(shared), size - shared)
        };
        if newer.iter().any(|&byte| byte != 0) {
            return Err(Failure::argument(name, "sets a field that this version does not know"));
        }
    }
    // SAFETY: each field is the caller's, or zero.
    Ok(unsafe { known.assume_init() })
}

/// What the constant `value` stands for.
pub(crate) fn choose<T>(
    value: u32,
    choices: impl IntoIterator<Item = (u32, T)>,
    name: &str,
) -> Outcome<T> {
    let found =
        choices.into_iter().find_map(|(constant, choice)| (constant == value).then_some(choice));
    found.ok_or_else(|| {
        Failure::argument(name, &format!("is {value}, which is none of its constants"))
    })
}
