//! A trained tagger, whatever its method.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use spalier::Runtime;

use crate::brill::{BrillTagger, Rule};
use crate::corpus::{Corpus, Lesson, Tag};
use crate::entities::{Entities, Scheme};
use crate::formats::Source;
use crate::hmm::HmmTagger;
use crate::{Error, Result};

/// How a tagger works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// A second-order hidden Markov model.
    #[default]
    Hmm,
    /// Brill's rules, which correct each word's most frequent tag.
    Brill,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 2] = [Self::Hmm, Self::Brill];
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|one| one.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let all = Self::ALL.map(|one| one.to_string()).join(" or ");
            Error::Option(format!("method {name:?} is unknown: choose {all}"))
        })
    }
}

/// The settings of [`Tagger::train`].
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How the tagger works.
    pub method: Method,
    /// The most rules that [`Method::Brill`] learns: 2,000 by default.
    pub rules: Option<usize>,
    /// How many more errors a rule must mend than it makes: 3 by default.
    pub min_gain: Option<u32>,
}

/// Gives each word of a sentence a tag.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tagger {
    names: Vec<String>,
    entities: Option<Entities>,
    model: Model,
    pub(crate) source: Option<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Model {
    Hmm(Box<HmmTagger>),
    Brill(Box<BrillTagger>),
}

impl Tagger {
    /// Learns from `corpus`. The same corpus gives the same tagger, on any number of threads.
    ///
    /// # Errors
    /// If the corpus is empty or has only one tag, or if an option does not suit the method.
    pub fn train(corpus: &Corpus, options: &Options) -> Result<Self> {
        if options.method != Method::Brill
            && (options.rules.is_some() || options.min_gain.is_some())
        {
            let problem = "only the method brill learns rules; choose it, or set no limit on rules or their gain";
            return Err(Error::Option(problem.to_owned()));
        }
        match corpus.tags() {
            [] => return Err(Error::Corpus("there are no tagged words to learn from".to_owned())),
            [only] => {
                let problem =
                    format!("every word has the tag {only:?}, so there is nothing to learn");
                return Err(Error::Corpus(problem));
            }
            _ => {}
        }
        let mut names = corpus.tags().to_vec();
        let (entities, recoded) = Entities::of(corpus, &mut names).unzip();
        let lesson = Lesson {
            corpus,
            tag_of: recoded.as_deref().unwrap_or(&corpus.tag_of),
            tags: entities.as_ref().map_or(names.len(), Entities::tags),
            sentences: &corpus.ranges(),
        };
        let model = match options.method {
            Method::Hmm => Model::Hmm(Box::new(HmmTagger::train(lesson, entities.is_some())?)),
            Method::Brill => Model::Brill(Box::new(BrillTagger::train(lesson, options)?)),
        };
        Ok(Self { names, entities, model, source: corpus.source })
    }

    /// How the tagger works.
    pub fn method(&self) -> Method {
        match self.model {
            Model::Hmm(_) => Method::Hmm,
            Model::Brill(_) => Method::Brill,
        }
    }

    /// The rules of a Brill tagger, in the order in which they apply. Other taggers have none.
    pub fn rules(&self) -> Vec<Rule> {
        let Model::Brill(model) = &self.model else { return Vec::new() };
        let inner = self.entities.as_ref().map(|entities| entities.inner_names(&self.names));
        model.rules(inner.as_ref().unwrap_or(&self.names))
    }

    /// The names of the tags.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The name of one tag.
    pub fn name(&self, tag: Tag) -> &str {
        &self.names[usize::from(tag)]
    }

    /// How the tags mark entities, if they do.
    pub fn scheme(&self) -> Option<Scheme> {
        self.entities.as_ref().map(|entities| entities.scheme)
    }

    /// Whether the training corpus held this word, in this spelling.
    pub fn knows(&self, word: &str) -> bool {
        match &self.model {
            Model::Hmm(model) => model.knows(word),
            Model::Brill(model) => model.knows(word),
        }
    }

    /// The tag of each word of one sentence.
    pub fn tag(&self, words: &[&str]) -> Vec<Tag> {
        let mut tags = match &self.model {
            Model::Hmm(model) => model.tag(words),
            Model::Brill(model) => model.tag(words),
        };
        self.entities.iter().for_each(|entities| entities.write(&mut tags));
        tags
    }

    /// The same tags, each with its posterior probability.
    ///
    /// # Errors
    /// If the method gives no probabilities.
    pub fn tag_with_probabilities(&self, words: &[&str]) -> Result<(Vec<Tag>, Vec<f32>)> {
        let Model::Hmm(model) = &self.model else {
            let problem = "a brill tagger gives no probabilities; train one with the method hmm";
            return Err(Error::Option(problem.to_owned()));
        };
        let alike =
            |a, b| self.entities.as_ref().map_or(a == b, |entities| entities.look_alike(a, b));
        let (mut tags, probabilities) = model.tag_with_probabilities(words, alike);
        self.entities.iter().for_each(|entities| entities.write(&mut tags));
        Ok((tags, probabilities))
    }

    /// Whether the parts of a tagger that was read from a file belong together.
    pub(crate) fn is_consistent(&self) -> bool {
        let tags = self.entities.as_ref().map_or(self.names.len(), Entities::tags);
        self.entities.iter().all(|entities| entities.fits(self.names.len()))
            && match &self.model {
                Model::Hmm(model) => model.is_consistent(tags, self.entities.is_some()),
                Model::Brill(model) => model.is_consistent(tags),
            }
    }
}

/// Calls `work` on every sentence, on all threads, and returns the results in order.
pub fn each_sentence<S: Sync, R: Send>(sentences: &[S], work: impl Fn(&S) -> R + Sync) -> Vec<R> {
    const PER_TASK: usize = 64;
    let tasks = Runtime::current()
        .map(sentences.chunks(PER_TASK), |task| task.iter().map(&work).collect::<Vec<_>>());
    tasks.into_iter().flatten().collect()
}
