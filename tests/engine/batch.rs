//! Batches, drafts and applying masks.

use maskwright::{
    Grammar, Matcher, Rows, TokenId, accept_tokens, apply_bitmask, apply_bitmasks, fill_bitmasks,
};

use crate::support::{compile, token_of};

fn after(text: &str) -> Matcher {
    let mut matcher = compile(&Grammar::regex("(ab)*c").unwrap()).matcher().unwrap();
    for token in tokens_of(&matcher, text) {
        assert!(matcher.accept(token).unwrap());
    }
    matcher
}

fn tokens_of(matcher: &Matcher, text: &str) -> Vec<TokenId> {
    text.bytes().map(|byte| token_of(matcher.vocabulary(), [byte])).collect()
}

fn mask_after(text: &str) -> Vec<u32> {
    let mut matcher = after(text);
    let mut row = vec![0; matcher.vocabulary().mask_words()];
    matcher.fill_bitmask(&mut row).unwrap();
    row
}

#[test]
fn a_batch_fills_chosen_rows_and_accepts_one_token_each() {
    let (mut first, mut second) = (after(""), after("a"));
    let (words, tokens) = (first.vocabulary().mask_words(), tokens_of(&first, "aaa"));
    let mut matchers = [Some(&mut first), None, Some(&mut second)];
    let mut bitmask = vec![7; 4 * words];
    fill_bitmasks(&mut matchers, Rows::new(&mut bitmask[..], words).unwrap(), Some(&[3, 2, 0]))
        .unwrap();
    let expected = [mask_after("a"), vec![7; words], vec![u32::MAX; words], mask_after("")];
    assert_eq!(bitmask, expected.concat());
    assert_eq!(accept_tokens(&mut matchers, &tokens).unwrap(), [true, true, false]);
    assert_eq!((first.output(), second.output()), (&b"a"[..], &b"a"[..]));
}

#[test]
fn a_draft_tree_fills_a_row_for_each_node_and_leaves_the_matcher() {
    let mut matcher = after("ab");
    let (words, tokens) = (matcher.vocabulary().mask_words(), tokens_of(&matcher, "acbcb"));
    let mut bitmask = vec![0; 6 * words];
    let rows = Rows::new(&mut bitmask[..], words).unwrap();
    let allowed =
        matcher.fill_draft_tree(&tokens, &[None, None, Some(0), Some(0), Some(3)], rows, 0);
    assert_eq!(allowed.unwrap(), [true, true, true, false, false]);
    let masks = ["ab", "aba", "abc", "abab"].map(mask_after).concat();
    assert_eq!(bitmask, [masks, vec![u32::MAX; 2 * words]].concat());
    assert_eq!(matcher.output(), b"ab");
}

#[test]
fn applying_bans_exactly_the_clear_bits_at_any_width() {
    let mut random = fastrand::Rng::with_seed(1);
    for width in (0..100).chain((100..5000).step_by(7)) {
        let word = |_| [0, u32::MAX, random.u32(..)][random.usize(..3)];
        let mask: Vec<u32> = (0..width % 151).map(word).collect();
        let is_allowed = |t: usize| mask.get(t / 32).is_some_and(|word| word >> (t % 32) & 1 == 1);
        let mut logits: Vec<u16> = (0..width as u16).collect();
        apply_bitmask(&mut logits, &mask, 9999);
        let expected = (0..width).map(|t| if is_allowed(t) { t as u16 } else { 9999 });
        assert_eq!(logits, expected.collect::<Vec<_>>(), "width {width}");
    }
}

#[test]
fn strided_rows_keep_their_gaps() {
    let mut logits = [1.0f32; 8];
    let rows = Rows::strided(&mut logits[..], 3, 2, 3).unwrap();
    apply_bitmasks(rows, Rows::new(&[0b01, 0, 0b10][..], 1).unwrap(), Some(&[2, 0]), 0.0).unwrap();
    assert_eq!(logits, [1.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0, 1.0]);
}

#[test]
fn rows_that_do_not_fit_their_buffer_are_refused() {
    let buffer = &[0u32; 10][..];
    assert!(Rows::new(buffer, 0).is_err());
    assert!(Rows::new(buffer, 4).is_err());
    assert!(Rows::strided(buffer, 2, 4, 3).is_err());
    assert!(Rows::strided(buffer, 2, 4, 7).is_err());
    assert!(Rows::strided(buffer, usize::MAX, 1, usize::MAX).is_err());
    assert_eq!(Rows::strided(buffer, 2, 4, 6).unwrap().count(), 2);
}
