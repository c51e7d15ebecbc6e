//! XGrammar's rule options, as in `name[lazy, capture="n"] ::= ...`.

use super::{Definition, Parser};
use crate::error::Result;
use crate::formats::cfg::{Expr, WORK_PER_ITEM, shortest};
use crate::grammar::{Capture, Marker};
use crate::regex::Pattern;

#[derive(Default)]
pub(super) struct Options {
    is_lazy: bool,
    capture: Capture,
    /// Where a marker has no fixed length, the rules for it and for the text before it, by their
    /// place in the grammar.
    marker_rule: Option<u32>,
    body_rule: Option<u32>,
}

impl Parser<'_, '_> {
    /// Reads the options of `rule`, after the opening bracket.
    pub(super) fn options(&mut self, rule: &str) -> Result<Box<Options>> {
        let mut options = Box::<Options>::default();
        self.list("]", |parser| {
            let start = parser.reader.at;
            let name = parser.name().ok_or_else(|| parser.reader.expected("an option"))?;
            let has_value = parser.eat_equals();
            let capture = &mut options.capture;
            match name {
                "lazy" if !has_value => options.is_lazy = true,
                "capture" if !has_value => capture.name = Some(rule.to_owned()),
                "capture" => capture.name = Some(parser.string()?.into()),
                "stop_capture" => capture.marker_name = Some(parser.string()?.into()),
                "capture_hidden_suffix_bytes" | "capture_hidden_stop_bytes" => {
                    capture.marker = Some(Marker::Bytes(parser.reader.number()? as usize));
                    capture.hides_marker = name == "capture_hidden_stop_bytes";
                }
                "capture_hidden_marker_rule_id" => {
                    options.marker_rule = Some(parser.reader.number()?)
                }
                "capture_hidden_body_rule_id" => options.body_rule = Some(parser.reader.number()?),
                _ => return Err(parser.reader.unsupported(start, &format!("the option `{name}`"))),
            }
            Ok(())
        })?;
        Ok(options)
    }

    /// Defines the rules that have options. One that needs the pattern of another such rule waits
    /// until that is defined.
    pub(super) fn apply_options(&mut self) -> Result<()> {
        // Rules mostly use those below them, so this order mostly takes one round.
        let mut pending: Vec<_> = (self.definitions.iter_mut().enumerate().rev())
            .filter_map(|(index, definition)| Some((index, definition.options.take()?)))
            .collect();
        pending.sort_by_key(|(_, options)| options.is_lazy);
        while let Some(&(first, _)) = pending.first() {
            let count = pending.len();
            for (index, options) in std::mem::take(&mut pending) {
                self.builder.fuel.charge(WORK_PER_ITEM)?;
                match self.body_with(&options, index)? {
                    Some(body) => self.cfg.define(self.definitions[index].rule, body),
                    None => pending.push((index, options)),
                }
            }
            if pending.len() == count {
                let Definition { name, offset, .. } = self.definitions[first];
                let message = format!("the lazy rule `{name}` must be regular text");
                return Err(self.reader.error_at(offset, message));
            }
        }
        Ok(())
    }

    /// The body of definition `index` under its options, unless they need a pattern that is lacking.
    fn body_with(&mut self, options: &Options, index: usize) -> Result<Option<Expr>> {
        let (mut body, mut marker) = (self.definitions[index].body, None);
        if options.is_lazy {
            let Some(pattern) = self.cfg.regular(body, &mut self.builder.fuel)? else {
                return Ok(None);
            };
            body = self.cfg.pattern(shortest(pattern));
        }
        if let (Some(before), Some(end)) = (options.body_rule, options.marker_rule) {
            let (Some(before), Some(end)) =
                (self.numbered(before, index)?, self.numbered(end, index)?)
            else {
                return Ok(None);
            };
            marker = Some(Marker::After { body: before, marker: end });
        }
        let mut capture = options.capture.clone();
        capture.marker = marker.or(capture.marker);
        Ok(Some(self.cfg.capture(body, capture, self.builder)))
    }

    /// The pattern of the rule in place `number`, for the options of definition `user`.
    fn numbered(&mut self, number: u32, user: usize) -> Result<Option<Pattern>> {
        let Some(definition) = self.definitions.get(number as usize) else {
            let message = format!("the grammar has no rule number {number}");
            return Err(self.reader.error_at(self.definitions[user].offset, message));
        };
        self.cfg.regular(definition.body, &mut self.builder.fuel)
    }
}
