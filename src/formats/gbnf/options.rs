//! XGrammar's rule options, as in `name[lazy, capture="n"] ::= ...`.

use super::Parser;
use crate::error::Result;
use crate::formats::cfg::{Expr, shortest};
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

    /// Defines the rules that have options, once those that they use are known. Lazy rules go
    /// last, from the bottom up, since one can use only the lazy rules that are done.
    pub(super) fn apply_options(&mut self) -> Result<()> {
        let mut pending: Vec<_> = (self.definitions.iter_mut().enumerate().rev())
            .filter_map(|(index, definition)| Some((index, definition.options.take()?)))
            .collect();
        pending.sort_by_key(|(_, options)| options.is_lazy);
        for (index, options) in pending {
            let Options { is_lazy, mut capture, marker_rule, body_rule } = *options;
            let mut body = self.definitions[index].body;
            if is_lazy {
                let pattern = self.regular(body, index)?;
                body = self.cfg.pattern(shortest(pattern));
            }
            if let (Some(body), Some(marker)) = (body_rule, marker_rule) {
                let (body, marker) = (self.numbered(body, index)?, self.numbered(marker, index)?);
                capture.marker = Some(Marker::After { body, marker });
            }
            let body = self.cfg.capture(body, capture, self.builder);
            self.cfg.define(self.definitions[index].rule, body);
        }
        Ok(())
    }

    /// The pattern of the rule in place `number`, for the options of definition `user`.
    fn numbered(&mut self, number: u32, user: usize) -> Result<Pattern> {
        let Some(definition) = self.definitions.get(number as usize) else {
            let message = format!("the grammar has no rule number {number}");
            return Err(self.reader.error_at(self.definitions[user].offset, message));
        };
        self.regular(definition.body, user)
    }

    fn regular(&mut self, expr: Expr, user: usize) -> Result<Pattern> {
        self.cfg.regular(expr, &mut self.builder.fuel)?.ok_or_else(|| {
            let definition = &self.definitions[user];
            let message = format!("the lazy rule `{}` must be regular text", definition.name);
            self.reader.error_at(definition.offset, message)
        })
    }
}
