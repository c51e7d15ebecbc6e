//! Reads captures back from an output.
//!
//! The parser keeps no positions, and its rules are folded into lexemes. So the output is parsed
//! again on request, with rules that keep their captures. A matcher that never asks pays nothing.

mod scan;
mod search;

use std::ops::Range;

use hashbrown::HashMap;
pub(crate) use scan::Output;
use scan::Scanner;

use crate::error::Result;
use crate::grammar::{Form, Marker};
use crate::limits::{Fuel, Limit, Limits};

/// The name and text of each capture in one parse of `output`, in the order in which they end.
pub(crate) fn read(
    form: &Form,
    output: &Output<'_>,
    limits: &Limits,
) -> Result<Vec<(String, Vec<u8>)>> {
    let (scanner, mut fuel) = (Scanner::new(output, limits), Fuel::new(limits, Limit::CompileWork));
    let (mut captures, mut hidden) = (Vec::new(), Vec::new());
    let (mut ignored_from, mut ignored_to) = (HashMap::new(), HashMap::new());
    for (capture, span) in search::captured_spans(form, &scanner, &mut fuel)? {
        if capture.is_ignored {
            ignored_from.insert(span.start, span.end);
            ignored_to.insert(span.end, span.start);
            continue;
        }
        let start = ignored_from.get(&span.start).map_or(span.start, |&end| end);
        let end = ignored_to.get(&span.end).map_or(span.end, |&end| end.max(start));
        let marker_start = match &capture.marker {
            None => end,
            Some(Marker::Bytes(count)) => end.saturating_sub(*count).max(start),
            Some(Marker::After { body, marker }) => {
                scanner.split(start..end, body, marker, &mut fuel)?
            }
        };
        let parts =
            [(&capture.name, start..marker_start), (&capture.marker_name, marker_start..end)];
        for (name, span) in parts {
            if let Some(name) = name {
                let text = visible_text(output, span, &hidden);
                fuel.charge(1 + (end - start + name.len() + text.len()) / 16)?;
                captures.push((name.clone(), text));
            }
        }
        if capture.hides_marker {
            hidden.push(marker_start..end);
        }
    }
    Ok(captures)
}

/// The text of `span`, less the `hidden` spans, which are in order.
fn visible_text(output: &Output<'_>, span: Range<usize>, hidden: &[Range<usize>]) -> Vec<u8> {
    let (mut text, mut at) = (Vec::new(), span.start);
    let later = &hidden[hidden.partition_point(|marker| marker.start < span.start)..];
    for marker in later.iter().take_while(|marker| marker.end <= span.end) {
        output.write(at..marker.start, &mut text);
        at = marker.end;
    }
    output.write(at..span.end, &mut text);
    text
}
