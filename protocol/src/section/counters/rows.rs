//! Packed rows, each a key of `KEY` bytes and an offset.
//!
//! An offset takes 4 bytes, until one of them needs 8. An offset of zero marks a free row.

const NARROW: usize = size_of::<u32>();
const WIDE: usize = size_of::<u64>();

#[derive(Clone, Debug)]
pub struct Rows<const KEY: usize> {
    bytes: Box<[u8]>,
    len: usize,
    width: usize,
}

impl<const KEY: usize> Rows<KEY> {
    /// Free rows, wide enough for offsets up to `highest`.
    pub fn new(len: usize, highest: u64) -> Self {
        let width = Self::width_for(highest);
        Self { bytes: vec![0; len * width].into(), len, width }
    }

    /// The bytes of a row that holds this offset.
    #[inline]
    pub fn width_for(offset: u64) -> usize {
        KEY + if u32::try_from(offset).is_ok() { NARROW } else { WIDE }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// How many more bytes the rows need before they can hold this offset.
    #[inline]
    pub fn lack_for(&self, offset: u64) -> usize {
        Self::width_for(offset).saturating_sub(self.width) * self.len
    }

    #[inline]
    pub fn offset(&self, row: usize) -> u64 {
        let at = row * self.width + KEY;
        match self.width - KEY {
            NARROW => u32::from_le_bytes(self.read(at)).into(),
            _ => u64::from_le_bytes(self.read(at)),
        }
    }

    #[inline]
    pub fn key(&self, row: usize) -> [u8; KEY] {
        self.read(row * self.width)
    }

    /// The rows must [lack](Self::lack_for) nothing for the offset.
    #[inline]
    pub fn set(&mut self, row: usize, key: [u8; KEY], offset: u64) {
        let at = row * self.width;
        self.write(at, key);
        match self.width - KEY {
            // Unique: an offset that was cut short would send its key back.
            NARROW => self.write(at + KEY, u32::try_from(offset).expect("it fits").to_le_bytes()),
            _ => self.write(at + KEY, offset.to_le_bytes()),
        }
    }

    pub fn clear(&mut self) {
        self.bytes.fill(0);
    }

    #[cold]
    pub fn widen(&mut self) {
        let mut wide = Self::new(self.len, u64::MAX);
        for row in 0..self.len {
            wide.set(row, self.key(row), self.offset(row));
        }
        *self = wide;
    }

    #[inline]
    fn read<const N: usize>(&self, at: usize) -> [u8; N] {
        *self.bytes[at..].first_chunk().expect("the row is there")
    }

    #[inline]
    fn write<const N: usize>(&mut self, at: usize, bytes: [u8; N]) {
        self.bytes[at..at + N].copy_from_slice(&bytes);
    }
}

impl Rows<{ size_of::<u64>() }> {
    /// The first row from `start` on, and round, that has this key or is free. One must be free.
    #[inline(always)]
    pub fn search(&self, key: u64, start: usize) -> usize {
        // With the width known, the loop has no arithmetic left.
        match self.width {
            12 => search::<12>(self.bytes.as_chunks().0, key, start),
            _ => search::<16>(self.bytes.as_chunks().0, key, start),
        }
    }
}

#[inline(always)]
fn search<const WIDTH: usize>(rows: &[[u8; WIDTH]], key: u64, mut row: usize) -> usize {
    loop {
        let (found, offset) = rows[row].split_at(size_of::<u64>());
        if found == key.to_le_bytes() || *offset == [0; WIDTH][..offset.len()] {
            return row;
        }
        row = if row + 1 == rows.len() { 0 } else { row + 1 };
    }
}
