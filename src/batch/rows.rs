//! A caller's two-dimensional buffer, as the rows that a batch reads or writes.

use crate::error::{Error, Result};

/// Rows of equal width in one buffer: a bitmask, or logits. `B` is `&[T]` or `&mut [T]`.
#[derive(Clone, Copy, Debug)]
pub struct Rows<B> {
    buffer: B,
    count: usize,
    width: usize,
    stride: usize,
}

impl<B> Rows<B> {
    /// Rows that follow one another with no gap.
    ///
    /// # Errors
    /// If `width` is 0, or the buffer ends inside a row.
    pub fn new<T>(buffer: B, width: usize) -> Result<Self>
    where
        B: AsRef<[T]>,
    {
        let count = buffer.as_ref().len().div_ceil(width.max(1));
        Self::strided(buffer, count, width, width)
    }

    /// `count` rows that start `stride` elements apart.
    ///
    /// # Errors
    /// If `width` is 0, the rows overlap, or the buffer is too short.
    pub fn strided<T>(buffer: B, count: usize, width: usize, stride: usize) -> Result<Self>
    where
        B: AsRef<[T]>,
    {
        if width == 0 || stride < width {
            let message = format!("rows of width {width} cannot start {stride} elements apart");
            return Err(Error::argument(message));
        }
        let length = buffer.as_ref().len();
        if count > 0 && (count - 1).saturating_mul(stride).saturating_add(width) > length {
            let message = format!("{length} elements do not hold {count} rows of width {width}");
            return Err(Error::argument(message));
        }
        Ok(Self { buffer, count, width, stride })
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of elements in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    fn start_of(&self, row: usize) -> Result<usize> {
        if row >= self.count {
            return Err(Error::argument(format!("row {row} is outside the {} rows", self.count)));
        }
        Ok(row * self.stride)
    }
}

impl<'a, T> Rows<&'a [T]> {
    pub(crate) fn get(&self, row: usize) -> Result<&'a [T]> {
        Ok(&self.buffer[self.start_of(row)?..][..self.width])
    }
}

impl<'a, T> Rows<&'a mut [T]> {
    /// The chosen rows, in the order given. None may be chosen twice.
    pub(crate) fn pick(self, rows: impl IntoIterator<Item = usize>) -> Result<Vec<&'a mut [T]>> {
        let starts = rows.into_iter().zip(0..).map(|(row, place)| Ok((self.start_of(row)?, place)));
        let mut starts: Vec<(usize, usize)> = starts.collect::<Result<_>>()?;
        starts.sort_unstable();
        let mut picked: Vec<&mut [T]> = starts.iter().map(|_| &mut [][..]).collect();
        let mut rest = self.buffer;
        for (start, place) in starts.into_iter().rev() {
            if start == rest.len() {
                let row = start / self.stride;
                return Err(Error::argument(format!("row {row} is given twice")));
            }
            let (before, from_start) = rest.split_at_mut(start);
            picked[place] = &mut from_start[..self.width];
            rest = before;
        }
        Ok(picked)
    }
}
