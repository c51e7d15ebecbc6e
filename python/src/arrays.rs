//! NumPy arrays and CPU tensors, checked and then seen as rows. No data is copied.
//!
//! An array's fields are read directly, since the buffer protocol costs a fifth of a whole step.
//! As with NumPy's own functions, the caller keeps other threads off the rows that a call uses.

use std::ops::Range;
use std::slice;

use maskwright::Rows;
use numpy::npyffi::NPY_ARRAY_WRITEABLE;
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;

use crate::errors::call;

/// A number type for which any bits are a valid value.
pub(crate) trait Plain: Copy + Send + Sync {}

impl Plain for u16 {}
impl Plain for u32 {}
impl Plain for f32 {}
impl Plain for f64 {}

/// An array of one or two dimensions whose rows are each contiguous, and do not overlap.
pub(crate) struct Matrix<'py> {
    /// Keeps the memory alive, and keeps NumPy from resizing it.
    array: Bound<'py, PyUntypedArray>,
    name: &'static str,
    /// NumPy's letter for the kind of number.
    pub(crate) kind: u8,
    pub(crate) item_size: usize,
    start: *mut u8,
    writable: bool,
    count: usize,
    width: usize,
    /// In elements.
    stride: usize,
}

impl<'py> Matrix<'py> {
    /// `name` is what errors call the array.
    #[inline]
    pub(crate) fn new(object: &Bound<'py, PyAny>, name: &'static str) -> PyResult<Self> {
        let array = match object.cast::<PyUntypedArray>() {
            Ok(array) => array.clone(),
            Err(_) => tensor_as_array(object, name)?,
        };
        let dtype = array.dtype();
        let item_size = dtype.itemsize();
        let (count, width, row_step, step) = match (array.shape(), array.strides()) {
            (&[width], &[step]) => (1, width, 0, step),
            (&[count, width], &[row_step, step]) => (count, width, row_step, step),
            _ => return Err(unusable(name, "must have one or two dimensions")),
        };
        if !array.is_aligned() || dtype.is_native_byteorder() == Some(false) {
            return Err(unusable(name, "must be aligned and in this machine's byte order"));
        }
        if count > 0 && width > 1 && step != item_size as isize {
            return Err(unusable(name, "must be contiguous within each row"));
        }
        let stride = match usize::try_from(row_step) {
            _ if count <= 1 || width == 0 => width,
            Ok(bytes) if bytes >= width * item_size && bytes.is_multiple_of(item_size.max(1)) => {
                bytes / item_size.max(1)
            }
            _ => return Err(unusable(name, "must have contiguous rows, one after another")),
        };
        // SAFETY: `array` is a live NumPy array.
        let (start, flags) = unsafe {
            let fields = &(*array.as_array_ptr()).fields;
            (fields.data.cast(), fields.flags)
        };
        let (kind, writable) = (dtype.kind(), flags & NPY_ARRAY_WRITEABLE != 0);
        Ok(Self { array, name, kind, item_size, start, writable, count, width, stride })
    }

    /// A matrix of 32-bit words.
    #[inline]
    pub(crate) fn bitmask(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let matrix = Self::new(object, "the bitmask")?;
        match (matrix.kind, matrix.item_size) {
            (b'i' | b'u', 4) => Ok(matrix),
            _ => Err(matrix.wrong_dtype("int32")),
        }
    }

    #[cold]
    pub(crate) fn wrong_dtype(&self, wanted: &str) -> PyErr {
        PyTypeError::new_err(format!("{} must be {wanted}, not {}", self.name, self.array.dtype()))
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.addresses(), other.addresses());
        ours.start < theirs.end && theirs.start < ours.end
    }

    #[inline]
    pub(crate) fn row_mut<T: Plain>(&mut self, row: usize) -> PyResult<&mut [T]> {
        if row >= self.count {
            let count = self.count;
            return Err(PyValueError::new_err(format!("row {row} is outside the {count} rows")));
        }
        let start = self.writable_start::<T>()?;
        // SAFETY: the row lies inside the array, which `self` keeps alive and lends only once.
        Ok(unsafe { slice::from_raw_parts_mut(start.add(row * self.stride), self.width) })
    }

    pub(crate) fn rows_mut<T: Plain>(&mut self) -> PyResult<Rows<&mut [T]>> {
        // SAFETY: the span lies inside the array, which `self` keeps alive and lends only once.
        let buffer = unsafe { slice::from_raw_parts_mut(self.writable_start()?, self.span()) };
        call(self.array.py(), || Rows::strided(buffer, self.count, self.width, self.stride))
    }

    pub(crate) fn rows<T: Plain>(&self) -> PyResult<Rows<&[T]>> {
        // SAFETY: the span lies inside the array, which `self` keeps alive.
        let buffer = unsafe { slice::from_raw_parts(self.typed_start()?, self.span()) };
        call(self.array.py(), || Rows::strided(buffer, self.count, self.width, self.stride))
    }

    /// The number of elements from the start of the first row to the end of the last.
    fn span(&self) -> usize {
        self.count.checked_sub(1).map_or(0, |last| last * self.stride + self.width)
    }

    fn addresses(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.span() * self.item_size
    }

    #[inline]
    fn typed_start<T: Plain>(&self) -> PyResult<*mut T> {
        let start = self.start.cast::<T>();
        if size_of::<T>() != self.item_size || start.is_null() || !start.is_aligned() {
            return Err(unusable(self.name, "must be aligned"));
        }
        Ok(start)
    }

    #[inline]
    fn writable_start<T: Plain>(&self) -> PyResult<*mut T> {
        if self.writable { self.typed_start() } else { Err(unusable(self.name, "is read-only")) }
    }
}

/// A view of a torch tensor's memory.
#[inline(never)]
fn tensor_as_array<'py>(
    object: &Bound<'py, PyAny>,
    name: &str,
) -> PyResult<Bound<'py, PyUntypedArray>> {
    let py = object.py();
    match object.call_method0(intern!(py, "numpy")) {
        Ok(array) => Ok(array.cast_into()?),
        Err(cause) => {
            let found = match (object.getattr("dtype"), object.getattr("device")) {
                (Ok(dtype), Ok(device)) => format!("{dtype} on the device {device}"),
                _ => object.get_type().name()?.to_string(),
            };
            let error = PyTypeError::new_err(format!(
                "{name} must be a NumPy array or a torch tensor in CPU memory, not {found}"
            ));
            error.set_cause(py, Some(cause));
            Err(error)
        }
    }
}

#[cold]
fn unusable(name: &str, fault: &str) -> PyErr {
    PyValueError::new_err(format!("{name} {fault}"))
}
