//! Structural tags: free text, markers and schemas, put together as a model's template has them.

mod compose;
mod dispatch;
mod markers;
mod switch;

pub(crate) use dispatch::{text_dispatch, token_dispatch};
