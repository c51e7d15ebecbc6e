//! Reads the fields of a JSON object, with errors that point at the field.

use smallvec::SmallVec;

use crate::error::Result;
use crate::formats::json::{Items, Json, View};

/// An object's fields. One that is `null` counts as absent.
pub(super) struct Fields<'d> {
    pub(super) object: Json<'d>,
    asked: SmallVec<[&'static str; 8]>,
}

impl<'d> Fields<'d> {
    pub(super) fn of(object: Json<'d>) -> Result<Self> {
        object.members().ok_or_else(|| object.error("expected an object"))?;
        Ok(Self { object, asked: SmallVec::new() })
    }

    /// The field's value, even if that is `null`.
    pub(super) fn required(&mut self, name: &'static str) -> Result<Json<'d>> {
        self.asked.push(name);
        let missing = || self.object.error(format!("the field `{name}` is missing"));
        self.object.get(name).ok_or_else(missing)
    }

    pub(super) fn get(&mut self, name: &'static str) -> Option<Json<'d>> {
        self.asked.push(name);
        self.object.get(name).filter(|value| !matches!(value.view(), View::Null))
    }

    /// Refuses a `type` other than `expected`. It may be absent.
    pub(super) fn check_type(&mut self, expected: &str) -> Result<()> {
        match self.get("type").filter(|kind| kind.as_str() != Some(expected)) {
            Some(kind) => Err(kind.error(format!("expected the type `{expected}`"))),
            None => Ok(()),
        }
    }

    pub(super) fn text(&mut self, name: &'static str) -> Result<&'d str> {
        text(self.required(name)?)
    }

    pub(super) fn flag(&mut self, name: &'static str) -> Result<Option<bool>> {
        let read =
            |json: Json<'_>| json.as_bool().ok_or_else(|| json.error("expected true or false"));
        self.get(name).map(read).transpose()
    }

    pub(super) fn count(&mut self, name: &'static str) -> Result<Option<u32>> {
        self.get(name).map(count).transpose()
    }

    /// A list that must have an item.
    pub(super) fn filled_list(&mut self, name: &'static str) -> Result<Items<'d>> {
        let json = self.required(name)?;
        let items = Some(list(json)?).filter(|items| items.len() > 0);
        items.ok_or_else(|| json.error(format!("`{name}` is empty")))
    }

    /// Each item of a list that may be absent, as `read` gives it.
    pub(super) fn each<T>(
        &mut self,
        name: &'static str,
        read: impl FnMut(Json<'d>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.get(name).map(list).transpose()?.into_iter().flatten().map(read).collect()
    }

    /// Refuses a field that nobody asked for, since it may be a constraint. Servers write out every
    /// default, so one that is `null`, `false` or `[]` passes.
    pub(super) fn finish(self) -> Result<()> {
        let is_set = |value: Json<'_>| match value.view() {
            View::Null | View::Bool(false) => false,
            View::Array(items) => items.len() > 0,
            _ => true,
        };
        let mut members = self.object.members().into_iter().flatten();
        match members.find(|&(name, value)| !self.asked.contains(&name) && is_set(value)) {
            Some((name, value)) => Err(value.error(format!("unknown field `{name}`"))),
            None => Ok(()),
        }
    }
}

pub(super) fn text(json: Json<'_>) -> Result<&str> {
    json.as_str().ok_or_else(|| json.error("expected a string"))
}

pub(super) fn filled_text(json: Json<'_>) -> Result<&str> {
    Some(text(json)?)
        .filter(|text| !text.is_empty())
        .ok_or_else(|| json.error("the string is empty"))
}

pub(super) fn list(json: Json<'_>) -> Result<Items<'_>> {
    json.items().ok_or_else(|| json.error("expected a list"))
}

pub(super) fn pair(json: Json<'_>) -> Result<(Json<'_>, Json<'_>)> {
    let mut items = list(json)?;
    match (items.next(), items.next(), items.next()) {
        (Some(first), Some(second), None) => Ok((first, second)),
        _ => Err(json.error("expected a trigger and a format")),
    }
}

pub(super) fn count(json: Json<'_>) -> Result<u32> {
    let count = match json.view() {
        View::Number(digits) => digits.parse::<i32>().ok().and_then(|n| u32::try_from(n).ok()),
        _ => None,
    };
    count.ok_or_else(|| json.error(format!("expected a whole number from 0 to {}", i32::MAX)))
}
