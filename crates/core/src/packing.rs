//! Zstandard for small values. Making a context takes longer than packing one, so each thread
//! keeps its own.

use std::{
    cell::RefCell,
    io::{self, Read},
};

use zstd::{
    bulk::Compressor,
    stream::read::Decoder,
    zstd_safe::{DCtx, ResetDirective, get_error_name},
};

thread_local! {
    static PACKER: RefCell<Compressor<'static>> = RefCell::default();
    static UNPACKER: RefCell<DCtx<'static>> = RefCell::default();
}

/// One frame, with its checksum.
pub(crate) fn pack(plain: &[u8]) -> io::Result<Vec<u8>> {
    PACKER.with_borrow_mut(|packer| {
        packer.set_compression_level(1)?;
        packer.include_checksum(true)?;
        packer.compress(plain)
    })
}

/// Any number of frames.
pub(crate) fn unpack(packed: &[u8]) -> io::Result<Vec<u8>> {
    UNPACKER.with_borrow_mut(|unpacker| {
        // A damaged frame leaves it halfway.
        _ = unpacker.reset(ResetDirective::SessionOnly);
        let mut plain = Vec::new();
        Decoder::with_context(packed, unpacker).read_to_end(&mut plain).map(|_| plain)
    })
}

/// One frame that holds at most `length` bytes.
pub(crate) fn unpack_up_to(packed: &[u8], length: usize) -> io::Result<Vec<u8>> {
    let mut plain = Vec::with_capacity(length);
    let outcome = UNPACKER.with_borrow_mut(|unpacker| unpacker.decompress(&mut plain, packed));
    outcome.map(|_| plain).map_err(|code| io::Error::other(get_error_name(code)))
}
