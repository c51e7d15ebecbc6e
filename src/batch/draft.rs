//! The masks for speculative decoding: one for every position of a draft, in one call.

use super::{Rows, check_count, check_width};
use crate::error::{Error, Result};
use crate::matcher::{Matcher, check_token};
use crate::vocabulary::TokenId;

impl Matcher {
    /// Writes the present mask to `first_row`, and the mask after each of `tokens` to the rows that
    /// follow. Returns how many tokens are allowed; the rows after the others allow everything.
    /// The matcher is left as it was.
    ///
    /// # Errors
    /// As [`fill_draft_tree`](Self::fill_draft_tree).
    pub fn fill_draft(
        &mut self,
        tokens: &[TokenId],
        bitmask: Rows<&mut [u32]>,
        first_row: usize,
    ) -> Result<usize> {
        let parents: Vec<_> = (0..tokens.len()).map(|node| node.checked_sub(1)).collect();
        let allowed = self.fill_draft_tree(tokens, &parents, bitmask, first_row)?;
        Ok(allowed.into_iter().filter(|&allowed| allowed).count())
    }

    /// Writes the present mask to `first_row`, and the mask after node `i` of a tree of drafts to
    /// row `first_row + 1 + i`. Node `i` is `tokens[i]`, and follows the earlier node `parents[i]`,
    /// or the present state if that is `None`. Returns whether each node's path is allowed; the
    /// rows of the others allow everything. The matcher is left as it was.
    ///
    /// # Errors
    /// If a token, a parent or a row is out of range, or a limit is hit.
    pub fn fill_draft_tree(
        &mut self,
        tokens: &[TokenId],
        parents: &[Option<usize>],
        bitmask: Rows<&mut [u32]>,
        first_row: usize,
    ) -> Result<Vec<bool>> {
        check_count("parents", parents.len(), "tokens", tokens.len())?;
        check_width(self, bitmask.width())?;
        tokens.iter().try_for_each(|&token| check_token(self.vocabulary(), token))?;
        let tree = Tree::new(parents)?;
        let mut rows = bitmask.pick(first_row..=first_row.saturating_add(tokens.len()))?;

        self.fill_bitmask(rows[0])?;
        let mut allowed = vec![false; tokens.len()];
        let mut path = Vec::new();
        let mut next = tree.first_root;
        loop {
            next = match next {
                Some(node) if self.accept(tokens[node])? => {
                    allowed[node] = true;
                    path.push(node);
                    self.fill_bitmask(rows[1 + node])?;
                    tree.first_child[node]
                }
                Some(refused) => tree.next_sibling[refused],
                None => {
                    let Some(finished) = path.pop() else { break };
                    self.rollback(1)?;
                    tree.next_sibling[finished]
                }
            };
        }
        for (row, _) in rows[1..].iter_mut().zip(&allowed).filter(|(_, allowed)| !**allowed) {
            row.fill(u32::MAX);
        }
        Ok(allowed)
    }
}

struct Tree {
    first_root: Option<usize>,
    first_child: Vec<Option<usize>>,
    next_sibling: Vec<Option<usize>>,
}

impl Tree {
    fn new(parents: &[Option<usize>]) -> Result<Self> {
        let no_links = vec![None; parents.len()];
        let mut tree =
            Self { first_root: None, first_child: no_links.clone(), next_sibling: no_links };
        for (node, &parent) in parents.iter().enumerate().rev() {
            let first = match parent {
                None => &mut tree.first_root,
                Some(parent) if parent < node => &mut tree.first_child[parent],
                Some(parent) => {
                    let message = format!("node {node} has parent {parent}, which is not earlier");
                    return Err(Error::argument(message));
                }
            };
            tree.next_sibling[node] = first.replace(node);
        }
        Ok(tree)
    }
}
