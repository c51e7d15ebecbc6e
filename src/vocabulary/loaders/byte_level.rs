//! GPT-2's way of writing bytes as printable characters, which byte-level BPE files use.

/// The character for each byte. A printable byte is itself; the others count up from U+0100.
const CHAR_OF_BYTE: [char; 256] = {
    let mut chars = ['\0'; 256];
    let (mut byte, mut stand_in) = (0, 0x100);
    while byte < 256 {
        if matches!(byte, 0x21..=0x7e | 0xa1..=0xac | 0xae..=0xff) {
            chars[byte] = byte as u8 as char;
        } else {
            chars[byte] = char::from_u32(stand_in).unwrap();
            stand_in += 1;
        }
        byte += 1;
    }
    chars
};

const BYTE_OF_CHAR: [Option<u8>; 0x144] = {
    let mut bytes = [None; 0x144];
    let mut byte = 0;
    while byte < 256 {
        bytes[CHAR_OF_BYTE[byte] as usize] = Some(byte as u8);
        byte += 1;
    }
    bytes
};

pub(super) fn to_piece(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| CHAR_OF_BYTE[usize::from(byte)]).collect()
}

/// A piece with any other character in it stands for its own UTF-8, as in Hugging Face's decoder.
pub(super) fn to_bytes(piece: &str) -> Vec<u8> {
    let bytes: Option<_> = piece.chars().map(|c| *BYTE_OF_CHAR.get(c as usize)?).collect();
    bytes.unwrap_or_else(|| piece.into())
}
