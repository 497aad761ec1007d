package state

// Quotes says that the state's changes, or its error, may hold the text of a file. The engine keeps them for root if
// that file is not world-readable. The functions of package files see to this for what they write.
func (e *Env) Quotes(path string) { e.quoted = append(e.quoted, path) }

// QuotesPrivate is Quotes for a text that is private wherever it is kept, such as a crontab.
func (e *Env) QuotesPrivate() { e.quotesPrivate = true }

// Quoted returns what Quotes and QuotesPrivate have been told.
func (e *Env) Quoted() (paths []string, private bool) { return e.quoted, e.quotesPrivate }

// NoteQuoting is Note for a remark that tells what a file holds.
func (e *Env) NoteQuoting(format string, args ...any) {
	e.notesQuote = true
	e.Note(format, args...)
}

// NotesQuote reports whether NoteQuoting has been called.
func (e *Env) NotesQuote() bool { return e.notesQuote }
