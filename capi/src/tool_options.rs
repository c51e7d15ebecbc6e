//! `mw_tool_options`.

use maskwright::{ToolChoice, ToolFormat, ToolOptions};

use self::mw_tool_choice::*;
use self::mw_tool_format::*;
use crate::error::{Failure, Outcome};
use crate::pointers::{choose, mw_str, read_options};

/// How a family of models writes a call.
#[repr(C)]
pub enum mw_tool_format {
    /// Hermes, Qwen 2.5 and Qwen 3.
    MW_TOOL_FORMAT_HERMES = 0,
    /// Llama 3.
    MW_TOOL_FORMAT_LLAMA = 1,
    /// Qwen 3 Coder and Qwen 3.5.
    MW_TOOL_FORMAT_QWEN_XML = 2,
    /// GLM 4.7.
    MW_TOOL_FORMAT_GLM = 3,
    /// Mistral from tokenizer version 13.
    MW_TOOL_FORMAT_MISTRAL = 4,
}

/// OpenAI's `tool_choice`.
#[repr(C)]
pub enum mw_tool_choice {
    /// Free text, with calls in it or none.
    MW_TOOL_CHOICE_AUTO = 0,
    /// Free text with no call.
    MW_TOOL_CHOICE_NONE = 1,
    /// A call at least, and nothing but calls.
    MW_TOOL_CHOICE_REQUIRED = 2,
    /// One call of the tool `name`.
    MW_TOOL_CHOICE_NAMED = 3,
}

/// Options: how tools are called, and which of them.
#[repr(C)]
pub struct mw_tool_options {
    /// sizeof(mw_tool_options)
    pub struct_size: usize,
    /// An mw_tool_format.
    pub format: u32,
    /// An mw_tool_choice.
    pub choice: u32,
    /// Whether an output may hold one call at most; OpenAI's `parallel_tool_calls`, negated.
    pub single_call: bool,
    /// The tool for MW_TOOL_CHOICE_NAMED.
    pub name: mw_str,
}

/// # Safety
/// `options` follows the header's rules.
pub(crate) unsafe fn read_tool_options(options: *const mw_tool_options) -> Outcome<ToolOptions> {
    // SAFETY: it is an option struct.
    let options = unsafe { read_options(options, "tool_options") }?;
    let name = options.name.text("name")?;
    if name.is_empty() == (options.choice == MW_TOOL_CHOICE_NAMED as u32) {
        return Err(Failure::argument(
            "name",
            "goes with MW_TOOL_CHOICE_NAMED, and only with that",
        ));
    }
    let formats = [
        (MW_TOOL_FORMAT_HERMES as u32, ToolFormat::Hermes),
        (MW_TOOL_FORMAT_LLAMA as u32, ToolFormat::Llama),
        (MW_TOOL_FORMAT_QWEN_XML as u32, ToolFormat::QwenXml),
        (MW_TOOL_FORMAT_GLM as u32, ToolFormat::Glm),
        (MW_TOOL_FORMAT_MISTRAL as u32, ToolFormat::Mistral),
    ];
    let choices = [
        (MW_TOOL_CHOICE_AUTO as u32, ToolChoice::Auto),
        (MW_TOOL_CHOICE_NONE as u32, ToolChoice::None),
        (MW_TOOL_CHOICE_REQUIRED as u32, ToolChoice::Required),
        (MW_TOOL_CHOICE_NAMED as u32, ToolChoice::Named(name.into())),
    ];
    Ok(ToolOptions {
        format: choose(options.format, formats, "format")?,
        choice: choose(options.choice, choices, "choice")?,
        parallel: !options.single_call,
    })
}
