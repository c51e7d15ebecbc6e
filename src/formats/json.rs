//! JSON text as one flat array of nodes, with its key order and the exact text of its numbers.

use std::hash::{Hash, Hasher};

use jiter::{Jiter, JiterError, Peek};

use crate::error::{Error, LimitError, Result};
use crate::limits::{Fuel, Limit, Limits};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Null,
    True,
    False,
    Number,
    String,
    Array,
    Object,
}

/// A container is followed by its items, or by its keys and values in turn.
#[derive(Clone, Copy)]
struct Node {
    kind: Kind,
    /// The length of a scalar's text, or the number of a container's entries.
    len: u32,
    /// Where a scalar's text ends, or the first node after a container.
    end: u32,
}

/// A parsed JSON text.
pub(crate) struct Document {
    texts: String,
    nodes: Vec<Node>,
    /// What errors call this document, if it is not the one that the user is writing.
    name: Option<String>,
}

enum ParseFault {
    Syntax(JiterError),
    Limit(LimitError),
}

impl From<JiterError> for ParseFault {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

impl From<LimitError> for ParseFault {
    fn from(error: LimitError) -> Self {
        Self::Limit(error)
    }
}

impl Document {
    pub(crate) fn parse(text: &str, limits: &Limits, fuel: &mut Fuel) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if u32::try_from(text.len()).is_err() {
            return Err(Error::grammar("a JSON text must be shorter than 4 GiB"));
        }
        let mut document = Self {
            texts: String::with_capacity(text.len()),
            nodes: Vec::with_capacity(text.len() / 10 + 4),
            name: None,
        };
        // Python writes `Infinity` into a schema for a float field that has it as its default.
        let mut parser = Jiter::new(text.as_bytes()).with_allow_inf_nan();
        match document.fill(&mut parser, limits, fuel) {
            Ok(()) => Ok(document),
            Err(ParseFault::Limit(error)) => Err(error.into()),
            Err(ParseFault::Syntax(JiterError { error_type, index })) => {
                Err(Error::at_offset(text, index, format!("not valid JSON: {error_type}")))
            }
        }
    }

    /// Parses a document that errors should call by `name`.
    pub(crate) fn parse_named(
        name: &str,
        text: &str,
        limits: &Limits,
        fuel: &mut Fuel,
    ) -> Result<Self> {
        match Self::parse(text, limits, fuel) {
            Ok(document) => Ok(Self { name: Some(name.to_owned()), ..document }),
            Err(Error::Grammar(mut error)) => {
                error.message = in_resource(name, &error.message);
                Err(Error::Grammar(error))
            }
            Err(error) => Err(error),
        }
    }

    pub(crate) fn root(&self) -> Json<'_> {
        Json { document: self, index: 0 }
    }

    fn fill(
        &mut self,
        parser: &mut Jiter<'_>,
        limits: &Limits,
        fuel: &mut Fuel,
    ) -> Result<(), ParseFault> {
        let mut open: Vec<usize> = Vec::with_capacity(16);
        let mut next = Some(parser.peek()?);
        loop {
            if let Some(peek) = next {
                fuel.charge(1)?;
                if let Some(&parent) = open.last() {
                    self.nodes[parent].len += 1;
                }
                if matches!(peek, Peek::Array | Peek::Object) {
                    open.push(self.nodes.len());
                    limits.check(Limit::Nesting, open.len())?;
                    next = self.open_container(parser, peek)?;
                    continue;
                }
                self.push_scalar(parser, peek)?;
            } else if let Some(closed) = open.pop() {
                self.nodes[closed].end = self.nodes.len() as u32;
            }
            next = match open.last().map(|&parent| self.nodes[parent].kind) {
                None => return Ok(parser.finish()?),
                Some(Kind::Array) => parser.array_step()?,
                Some(_) => {
                    let key = parser.next_key()?.map(|key| self.push_text(Kind::String, key));
                    key.map(|()| parser.peek()).transpose()?
                }
            };
        }
    }

    /// Returns the start of the first value inside.
    fn open_container(
        &mut self,
        parser: &mut Jiter<'_>,
        peek: Peek,
    ) -> Result<Option<Peek>, JiterError> {
        if peek == Peek::Array {
            self.push(Kind::Array);
            return parser.known_array();
        }
        self.push(Kind::Object);
        let key = parser.known_object()?.map(|key| self.push_text(Kind::String, key));
        key.map(|()| parser.peek()).transpose()
    }

    fn push_scalar(&mut self, parser: &mut Jiter<'_>, peek: Peek) -> Result<(), JiterError> {
        match peek {
            Peek::String => self.push_text(Kind::String, parser.known_str()?),
            Peek::Null => parser.known_null().map(|()| self.push(Kind::Null))?,
            Peek::True | Peek::False => {
                self.push(if parser.known_bool(peek)? { Kind::True } else { Kind::False });
            }
            _ => {
                let digits = String::from_utf8_lossy(parser.known_number_bytes(peek)?);
                self.push_text(Kind::Number, &digits);
            }
        }
        Ok(())
    }

    fn push(&mut self, kind: Kind) {
        self.nodes.push(Node { kind, len: 0, end: 0 });
    }

    fn push_text(&mut self, kind: Kind, text: &str) {
        self.texts.push_str(text);
        self.nodes.push(Node { kind, len: text.len() as u32, end: self.texts.len() as u32 });
    }
}

fn in_resource(name: &str, message: &str) -> String {
    format!("in the resource `{name}`: {message}")
}

/// One value of a document. Two are equal if they are the same place.
#[derive(Clone, Copy)]
pub(crate) struct Json<'d> {
    document: &'d Document,
    index: u32,
}

/// A value by its type.
pub(crate) enum View<'d> {
    Null,
    Bool(bool),
    Number(&'d str),
    String(&'d str),
    Array(Items<'d>),
    Object(Members<'d>),
}

impl<'d> Json<'d> {
    #[inline]
    pub(crate) fn view(self) -> View<'d> {
        let node = self.node();
        let inside = Items { next: self.at(self.index + 1), left: node.len };
        match node.kind {
            Kind::Null => View::Null,
            Kind::True => View::Bool(true),
            Kind::False => View::Bool(false),
            Kind::Number => View::Number(self.text()),
            Kind::String => View::String(self.text()),
            Kind::Array => View::Array(inside),
            Kind::Object => View::Object(Members(inside)),
        }
    }

    pub(crate) fn as_bool(self) -> Option<bool> {
        if let View::Bool(value) = self.view() { Some(value) } else { None }
    }

    pub(crate) fn as_str(self) -> Option<&'d str> {
        if let View::String(text) = self.view() { Some(text) } else { None }
    }

    pub(crate) fn items(self) -> Option<Items<'d>> {
        if let View::Array(items) = self.view() { Some(items) } else { None }
    }

    pub(crate) fn members(self) -> Option<Members<'d>> {
        if let View::Object(members) = self.view() { Some(members) } else { None }
    }

    /// The value of an object's `key`. Of a repeated key, the last counts.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.members()?.filter(|member| member.0 == key).last().map(|member| member.1)
    }

    /// The JSON pointer from the document's root. It is found by a search, so ask only to report.
    pub(crate) fn pointer(self) -> String {
        let mut pointer = String::new();
        let mut parent = self.document.root();
        let holds_self = |child: &Self| child.after() > self.index;
        while parent != self {
            let step = match parent.view() {
                View::Array(items) => (items.enumerate().find(|item| holds_self(&item.1)))
                    .map(|(position, item)| (position.to_string(), item)),
                View::Object(mut members) => (members.find(|member| holds_self(&member.1)))
                    .map(|(key, value)| (key.replace('~', "~0").replace('/', "~1"), value)),
                _ => None,
            };
            let Some((segment, child)) = step else { break };
            pointer.extend(["/", &segment]);
            parent = child;
        }
        pointer
    }

    /// A fault of this value.
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        let message = match &self.document.name {
            Some(name) => in_resource(name, &message.into()),
            None => message.into(),
        };
        Error::at_pointer(self.pointer(), message)
    }

    /// The value's place in its document, which takes less room than the value.
    pub(crate) fn index(self) -> u32 {
        self.index
    }

    /// The value at an [`index`](Self::index) of the same document.
    pub(crate) fn at(self, index: u32) -> Self {
        Self { index, ..self }
    }

    /// How many keys and values this value is made of.
    pub(crate) fn size(self) -> usize {
        (self.after() - self.index) as usize
    }

    fn node(self) -> Node {
        self.document.nodes[self.index as usize]
    }

    #[inline]
    fn text(self) -> &'d str {
        let Node { len, end, .. } = self.node();
        &self.document.texts[(end - len) as usize..end as usize]
    }

    /// The first node that is no part of this value.
    #[inline]
    fn after(self) -> u32 {
        let node = self.node();
        if matches!(node.kind, Kind::Array | Kind::Object) { node.end } else { self.index + 1 }
    }
}

impl PartialEq for Json<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && std::ptr::eq(self.document, other.document)
    }
}

impl Eq for Json<'_> {}

impl Hash for Json<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.index, std::ptr::from_ref(self.document)).hash(state);
    }
}

/// The items of an array.
#[derive(Clone)]
pub(crate) struct Items<'d> {
    next: Json<'d>,
    left: u32,
}

impl<'d> Iterator for Items<'d> {
    type Item = Json<'d>;

    #[inline]
    fn next(&mut self) -> Option<Json<'d>> {
        self.left = self.left.checked_sub(1)?;
        let item = self.next;
        self.next = item.at(item.after());
        Some(item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left as usize, Some(self.left as usize))
    }
}

impl ExactSizeIterator for Items<'_> {}

/// The keys and values of an object, as they were written.
#[derive(Clone)]
pub(crate) struct Members<'d>(Items<'d>);

impl<'d> Iterator for Members<'d> {
    type Item = (&'d str, Json<'d>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let key = self.0.next;
        self.0.next.index += 1;
        let value = self.0.next()?;
        Some((key.text(), value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Members<'_> {}
