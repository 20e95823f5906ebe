//! How a command ends badly, and what the user is told.

use std::io::{self, Write};

use spalier_io::Problem;

use crate::remedy;

pub const WRONG_USAGE: u8 = 2;
const OTHER_ERROR: u8 = 1;

pub type Result<T = ()> = std::result::Result<T, Failure>;

pub enum Failure {
    Error {
        message: String,
        help: Option<String>,
        code: u8,
    },
    /// The reader of our output has what it wanted, as after `| head`.
    ClosedPipe,
}

impl Failure {
    pub fn new(message: impl ToString, help: impl Into<String>) -> Self {
        Self::Error { message: message.to_string(), help: Some(help.into()), code: OTHER_ERROR }
    }

    pub fn usage(message: impl ToString, help: impl Into<String>) -> Self {
        Self::Error { message: message.to_string(), help: Some(help.into()), code: WRONG_USAGE }
    }

    /// Tells the user, and returns the exit code.
    pub fn report(self) -> u8 {
        let Self::Error { message, help, code } = self else {
            return 0;
        };
        tell("error", &message);
        help.inspect(|help| tell("help", help));
        code
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it survives a closed stream.
pub fn tell(label: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{label}: {message}");
}

impl From<spalier_io::Error> for Failure {
    fn from(error: spalier_io::Error) -> Self {
        match &*error.problem {
            Problem::Io(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            Problem::Model(cause @ spalier::Error::Option(_)) => cause.clone().into(),
            problem => Self::Error {
                message: error.to_string(),
                help: remedy::for_problem(problem),
                code: OTHER_ERROR,
            },
        }
    }
}

impl From<spalier::Error> for Failure {
    fn from(error: spalier::Error) -> Self {
        let code =
            if matches!(error, spalier::Error::Option(_)) { WRONG_USAGE } else { OTHER_ERROR };
        Self::Error {
            message: error.to_string(),
            help: remedy::for_model(&error).map(Into::into),
            code,
        }
    }
}

impl From<spalier_dna::AnnotationError> for Failure {
    fn from(error: spalier_dna::AnnotationError) -> Self {
        use spalier_dna::AnnotationError::{File, OtherTable};
        let (message, help) = (error.to_string(), error.remedy(|name| format!("--{name}")));
        match error {
            File(error) if matches!(*error.problem, Problem::Unreadable(_)) => {
                Self::new(message, "give FASTA; it may be compressed with gzip, bzip2 or xz")
            }
            File(error) => error.into(),
            OtherTable { .. } => Self::Error { message, help, code: WRONG_USAGE },
            _ => Self::Error { message, help, code: OTHER_ERROR },
        }
    }
}

impl From<spalier_text::Error> for Failure {
    fn from(error: spalier_text::Error) -> Self {
        use spalier_text::Error;
        let (message, code) = (error.to_string(), OTHER_ERROR);
        match error {
            Error::File(error) if matches!(*error.problem, Problem::Unreadable(_)) => Self::new(
                message,
                "give CoNLL-U, columns, word/TAG or plain text, and name the tagger before the text",
            ),
            Error::File(error) => error.into(),
            Error::Format { fault, .. } => {
                Self::new(message, fault.remedy(|name, value| format!("--{name} {value}")))
            }
            Error::Option(_) => Self::Error { message, help: None, code: WRONG_USAGE },
            _ => Self::Error { message, help: None, code },
        }
    }
}
