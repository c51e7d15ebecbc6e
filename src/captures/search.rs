//! Finds one parse of an output, depth first and longest match first, as a regex would.
//!
//! A rule is run once from each place, and later callers share its results. So left recursion and
//! ambiguity cost no more than in Earley's algorithm.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::scan::Scanner;
use crate::error::Result;
use crate::grammar::{Capture, Edges, Form, Label, RuleId, States, Step, Symbol, WordId};
use crate::limits::Fuel;

const ROOT: FrameId = 0;

/// A task takes about this many times the memory that a unit of work may.
const WORK_PER_TASK: usize = 2;

type FrameId = usize;

/// The last call that a frame has returned from, among those that hold a capture.
type Log = Option<usize>;

/// A call that has returned.
#[derive(Clone, Copy)]
struct Entry {
    previous: Log,
    callee: FrameId,
    inner: Log,
    end: usize,
}

/// One rule, run from one place.
struct Frame {
    rule: RuleId,
    start: usize,
    capture: Option<Arc<Capture>>,
    callers: Vec<Link>,
    results: Vec<(usize, Log)>,
}

/// An edge that is being taken.
#[derive(Clone, Copy)]
struct Link {
    frame: FrameId,
    state: u32,
    label: Label,
    reads: bool,
    is_last: bool,
    log: Log,
}

enum Task {
    Open {
        frame: FrameId,
        state: u32,
        at: usize,
        log: Log,
    },
    Call {
        link: Link,
        rule: RuleId,
        state: u32,
        at: usize,
    },
    Follow {
        link: Link,
        word: WordId,
        at: usize,
    },
    Return {
        frame: FrameId,
        at: usize,
        log: Log,
    },
    /// The output ends part-way through the frame.
    Halt {
        frame: FrameId,
        log: Log,
    },
}

struct Search<'a> {
    form: &'a Form,
    scanner: &'a Scanner<'a>,
    fuel: &'a mut Fuel,
    rules: HashMap<RuleId, Box<dyn States>>,
    frames: Vec<Frame>,
    frame_ids: HashMap<(RuleId, u32, usize), FrameId>,
    /// Each frame with a state that it has been in at a place, or `None` where it has returned.
    reached: HashSet<(FrameId, Option<u32>, usize)>,
    entries: Vec<Entry>,
    tasks: Vec<Task>,
}

/// The rules with a capture that have ended in one parse, in the order in which they ended.
pub(super) fn captured_spans(
    form: &Form,
    scanner: &Scanner<'_>,
    fuel: &mut Fuel,
) -> Result<Vec<(Arc<Capture>, Range<usize>)>> {
    let (rules, frames, frame_ids, reached, entries, tasks) = Default::default();
    let mut search =
        Search { form, scanner, fuel, rules, frames, frame_ids, reached, entries, tasks };
    search.frame_for(form.root, 0, 0);
    let (frame, log) = search.run()?;
    Ok(search.spans(frame, log))
}

impl Search<'_> {
    /// The frame in which the parse ends, and its log.
    fn run(&mut self) -> Result<(FrameId, Log)> {
        let output = self.scanner.output;
        let mut unfinished = None;
        while let Some(task) = self.tasks.pop() {
            let waiting = self.tasks.len();
            match task {
                Task::Open { frame, state, at, log } => self.open(frame, state, at, log)?,
                Task::Call { link, rule, state, at } => self.call(link, rule, state, at),
                Task::Follow { link, word, at } => self.follow(link, word, at)?,
                Task::Return { frame: ROOT, at, log } if at == output.bytes.len() => {
                    return Ok((ROOT, log));
                }
                Task::Return { frame, at, log } => self.finish(frame, at, log),
                Task::Halt { frame, log } if !output.is_complete => return Ok((frame, log)),
                // A grammar may end with a stop token, which is no part of the output.
                Task::Halt { frame, log } => _ = unfinished.get_or_insert((frame, log)),
            }
            self.fuel.charge(WORK_PER_TASK * (self.tasks.len() - waiting))?;
        }
        Ok(unfinished.unwrap_or((ROOT, None)))
    }

    fn frame_for(&mut self, rule: RuleId, state: u32, start: usize) -> FrameId {
        *self.frame_ids.entry((rule, state, start)).or_insert_with(|| {
            let states = self.rules.entry(rule).or_insert_with(|| self.form.states(rule));
            let (frame, capture) = (self.frames.len(), states.capture(state));
            self.frames.push(Frame { rule, start, capture, callers: vec![], results: vec![] });
            self.tasks.push(Task::Open { frame, state, at: start, log: None });
            frame
        })
    }

    /// Tasks are a stack, so what is to be tried first goes on last.
    fn open(&mut self, frame: FrameId, state: u32, at: usize, log: Log) -> Result<()> {
        if !self.reached.insert((frame, Some(state), at)) {
            return Ok(());
        }
        let (output, rule) = (self.scanner.output, self.frames[frame].rule);
        let mut edges = Edges::new(output.vocabulary, &self.scanner.lexer, self.fuel);
        let states = self.rules.entry(rule).or_insert_with(|| self.form.states(rule));
        states.edges(state, &mut edges)?;
        let Edges { list, accepts, .. } = edges;
        if accepts {
            self.tasks.push(Task::Return { frame, at, log });
        }
        if at == output.bytes.len() {
            self.tasks.extend((!accepts).then_some(Task::Halt { frame, log }));
            return Ok(());
        }
        for edge in list.into_iter().rev() {
            let (label, reads, is_last) = (edge.label, edge.reads, edge.is_last);
            let link = Link { frame, state, label, reads, is_last, log };
            match edge.symbol {
                Symbol::Call(state) => self.tasks.push(Task::Call { link, rule, state, at }),
                Symbol::CallRule(rule) => self.tasks.push(Task::Call { link, rule, state: 0, at }),
                Symbol::Lexeme(lexeme) => {
                    let matches = self.scanner.scan(&lexeme, at, self.fuel)?;
                    let takes_all =
                        matches.ends.last().is_some_and(|end| end.0 == output.bytes.len());
                    let ends = matches.ends.into_iter();
                    self.tasks.extend(ends.map(|(at, word)| Task::Follow { link, word, at }));
                    self.tasks.extend(
                        (matches.runs_on && !takes_all).then_some(Task::Halt { frame, log }),
                    );
                }
            }
        }
        Ok(())
    }

    fn call(&mut self, link: Link, rule: RuleId, state: u32, at: usize) {
        let callee = self.frame_for(rule, state, at);
        self.frames[callee].callers.push(link);
        for index in (0..self.frames[callee].results.len()).rev() {
            let (end, inner) = self.frames[callee].results[index];
            self.resume(link, callee, end, inner);
        }
    }

    fn follow(&mut self, link: Link, word: WordId, at: usize) -> Result<()> {
        let Link { frame, state, label, reads, is_last, log } = link;
        if is_last {
            self.tasks.push(Task::Return { frame, at, log });
            return Ok(());
        }
        let (whole, rule) = (self.scanner.output, self.frames[frame].rule);
        let output = reads.then(|| &whole.bytes[..at]);
        let step = Step { label, word, output, vocabulary: whole.vocabulary, fuel: self.fuel };
        let states = self.rules.entry(rule).or_insert_with(|| self.form.states(rule));
        let next = states.follow(state, step)?;
        self.tasks.extend(next.map(|state| Task::Open { frame, state, at, log }));
        Ok(())
    }

    fn finish(&mut self, frame: FrameId, end: usize, log: Log) {
        if end > self.frames[frame].start && self.reached.insert((frame, None, end)) {
            self.frames[frame].results.push((end, log));
            for index in (0..self.frames[frame].callers.len()).rev() {
                self.resume(self.frames[frame].callers[index], frame, end, log);
            }
        }
    }

    fn resume(&mut self, mut link: Link, callee: FrameId, end: usize, inner: Log) {
        if inner.is_some() || self.frames[callee].capture.is_some() {
            self.entries.push(Entry { previous: link.log, callee, inner, end });
            link.log = Some(self.entries.len() - 1);
        }
        self.tasks.push(Task::Follow { link, word: 0, at: end });
    }

    /// What `log` holds, after what the unfinished callers of `frame` do.
    fn spans(&self, mut frame: FrameId, log: Log) -> Vec<(Arc<Capture>, Range<usize>)> {
        let mut logs = vec![log];
        while frame != ROOT {
            let caller = self.frames[frame].callers[0];
            logs.push(caller.log);
            frame = caller.frame;
        }
        logs.reverse();
        let mut spans = Vec::new();
        while let Some(log) = logs.pop() {
            let Some(entry) = log.map(|index| self.entries[index]) else { continue };
            let Frame { start, capture, .. } = &self.frames[entry.callee];
            spans.extend(capture.clone().map(|capture| (capture, *start..entry.end)));
            logs.extend([entry.previous, entry.inner]);
        }
        spans.reverse();
        spans
    }
}
