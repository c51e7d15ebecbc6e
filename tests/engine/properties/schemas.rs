//! Random schemas for the lexemes that only JSON has: strings in every spelling, with lengths, and
//! with values that they must not have.

use fastrand::Rng;
use maskwright::{JsonOptions, Source, Whitespace};
use serde_json::{Map, Value, json};

use super::grammars::{Case, counts, several, text, word};
use crate::reference::Expr;

const LONGEST_WORD: usize = 3;

fn case(schema: &Value, opening: String, rest: Expr) -> Case {
    let options = JsonOptions { whitespace: Whitespace::compact(), ..JsonOptions::default() };
    let rules = vec![Expr::Sequence(vec![Expr::text(&opening), rest])];
    Case { rules, sources: vec![Source::JsonSchema(schema.to_string(), options)], opening }
}

fn quoted(conditions: Vec<Expr>) -> Expr {
    let content = Expr::Escaped(Expr::And(conditions).into());
    Expr::Sequence(vec![Expr::text("\""), content, Expr::text("\"")])
}

fn distinct_words(random: &mut Rng) -> Vec<String> {
    let mut words = several(random, 1, 6, |random| word(random, LONGEST_WORD));
    words.sort();
    words.dedup();
    random.shuffle(&mut words);
    words
}

/// A schema for strings that `words` satisfy, and its strings but for those.
fn other_than(words: &[String], random: &mut Rng) -> (Value, Expr) {
    let max = random.bool().then(|| LONGEST_WORD as u32 + random.u32(..6));
    let mut schema = json!({"type": "string"});
    if let Some(max) = max {
        schema["maxLength"] = max.into();
    }
    let excluded = Expr::Choice(words.iter().map(Expr::text).collect());
    (schema, quoted(vec![Expr::any_char().repeat(0, max), Expr::Not(excluded.into())]))
}

/// The end of a list that has `written` members, and room for `last`.
fn closing(written: usize, last: Expr, bracket: &str) -> Expr {
    let comma = Expr::text(if written == 0 { "" } else { "," });
    Expr::Sequence(vec![Expr::Sequence(vec![comma, last]).repeat(0, Some(1)), Expr::text(bracket)])
}

pub fn string(random: &mut Rng) -> Case {
    let (min, max) = counts(random);
    let mut schema = json!({"type": "string", "minLength": min});
    if let Some(max) = max {
        schema["maxLength"] = max.into();
    }
    let pattern = |expr: &Expr| json!(format!("^{}$", expr.regex(true).unwrap()));
    let depth = random.u32(..3);
    let mut conditions = vec![Expr::any_char().repeat(min, max)];
    if random.u8(..8) > 0 {
        let mut wanted = several(random, 1, 2, |random| text(random, depth, false));
        wanted.extend(random.bool().then(|| Expr::any_char().repeat(0, None)));
        random.shuffle(&mut wanted);
        conditions.push(Expr::Sequence(wanted));
        schema["pattern"] = pattern(&conditions[1]);
    }
    if random.u8(..4) == 0 {
        let unwanted = text(random, depth, false);
        schema["not"] = json!({"pattern": pattern(&unwanted)});
        conditions.push(Expr::Not(unwanted.into()));
    }
    case(&schema, String::new(), quoted(conditions))
}

pub fn object(random: &mut Rng) -> Case {
    let words = distinct_words(random);
    let (declared, seen) = words.split_at(random.usize(..=words.len()));
    let (names, extra_key) = other_than(&words, random);
    let schema = json!({
        "type": "object",
        "properties": Map::from_iter(declared.iter().map(|key| (key.clone(), json!({"const": "a"})))),
        "additionalProperties": {"const": "b"},
        "propertyNames": names,
        "maxProperties": seen.len() + 1,
    });
    let written = Vec::from_iter(seen.iter().map(|key| format!(r#"{}:"b""#, json!(key))));
    let declared = declared.iter().map(|key| Expr::Text(format!(r#"{}:"a""#, json!(key))));
    let extra = Expr::Sequence(vec![extra_key, Expr::text(r#":"b""#)]);
    let last = Expr::Choice(declared.chain([extra]).collect());
    case(&schema, format!("{{{}", written.join(",")), closing(seen.len(), last, "}"))
}

pub fn array(random: &mut Rng) -> Case {
    let seen = distinct_words(random);
    let (items, last) = other_than(&seen, random);
    let schema =
        json!({"type": "array", "items": items, "uniqueItems": true, "maxItems": seen.len() + 1});
    let written = Vec::from_iter(seen.iter().map(|item| json!(item).to_string()));
    case(&schema, format!("[{}", written.join(",")), closing(seen.len(), last, "]"))
}
