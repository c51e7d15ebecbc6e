//! The version of the ABI, which the build script also reads.

/// The number in the soname. It changes only when a program built against an older header would
/// break. New functions, constants and option fields leave it as it is.
pub const MW_ABI_VERSION: u32 = 1;
