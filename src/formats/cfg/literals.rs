//! String literals, in which the name of a special token also matches that token.

use super::{Cfg, Expr, Exprs, Node, Size, WORK_PER_ITEM};
use crate::error::Result;
use crate::formats::markers::marker_rule;
use crate::grammar::Builder;
use crate::regex::Pattern;

impl Cfg {
    /// Only the names in `text` are set apart, so the rest still folds into the lexemes around it.
    pub(crate) fn literal(&mut self, text: &str, builder: &mut Builder) -> Result<Expr> {
        builder.fuel.charge(text.len() * Pattern::TEXT_WORK)?;
        let names = builder.special_names_in(text);
        if names.is_empty() {
            return Ok(self.text(text));
        }
        let (mut items, mut at) = (Exprs::new(), 0);
        for name in names {
            builder.fuel.charge(2 * WORK_PER_ITEM + name.len() / 16)?;
            items.push(self.text(&text[at..name.start]));
            at = name.end;
            items.push(self.marker(&text[name], builder));
        }
        items.push(self.text(&text[at..]));
        Ok(self.sequence(items))
    }

    fn text(&mut self, text: &str) -> Expr {
        self.pattern(Pattern::text(text))
    }

    fn marker(&mut self, name: &str, builder: &mut Builder) -> Expr {
        if let Some(&known) = self.markers.get(name) {
            return known;
        }
        let text = self.text(name);
        if !builder.inspector.can_write(name.as_bytes()) {
            return text;
        }
        let rule = marker_rule(name, builder);
        let marker = self.add(Node::Marker { rule, text }, Size::States(1));
        self.markers.insert(name.to_owned(), marker);
        marker
    }
}
