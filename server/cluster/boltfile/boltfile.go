// Package boltfile checks the structure of a bbolt database before bbolt opens it.
//
// bbolt trusts its file. A page that is cut off or overwritten makes it panic, on a goroutine of its own too, and it
// takes an empty file for a new database and a damaged header for a transaction that never happened.
package boltfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io"
	"os"
)

// Version 2 of bbolt's format, which is in the machine's byte order.
const (
	magic         = 0xED0CDAED
	formatVersion = 2

	pageHeaderSize   = 16
	metaSize         = 64
	elementSize      = 16
	bucketHeaderSize = 16
	minPageSize      = 512

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketEntry  = 0x01
	noFreelist   = 1<<64 - 1
)

var order = binary.NativeEndian

// Damage says what is wrong with a file.
type Damage string

func (d Damage) Error() string { return string(d) }

func damage(format string, args ...any) error { return Damage(fmt.Sprintf(format, args...)) }

// Keys returns the keys of each bucket, in order. Its error is a Damage if the file could be read and is not whole.
// It knows no buckets within buckets.
func Keys(path string) (map[string][]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	w := &walk{file: file, seen: map[uint64]bool{}}
	if w.meta, err = newestMeta(file, info.Size()); err != nil {
		return nil, err
	}
	if w.freelist != noFreelist {
		if page, err := w.read(w.freelist); err != nil {
			return nil, err
		} else if order.Uint16(page[8:]) != freelistPage {
			return nil, damage("its list of free pages is overwritten")
		}
	}
	return w.buckets()
}

type meta struct{ pageSize, root, freelist, pages, transaction uint64 }

// newestMeta wants both headers whole, since there is no telling whether a damaged one was the newer.
func newestMeta(file io.ReaderAt, size int64) (meta, error) {
	if size == 0 {
		return meta{}, damage("it is empty")
	}
	var newest meta
	for id := range uint64(2) {
		at := int64(id*newest.pageSize) + pageHeaderSize
		if size < at+metaSize {
			return newest, damage("it is cut short, to %d bytes", size)
		}
		data := make([]byte, metaSize)
		if _, err := file.ReadAt(data, at); err != nil {
			return newest, err
		}
		sum := fnv.New64a()
		sum.Write(data[:metaSize-8])
		m := meta{uint64(order.Uint32(data[8:])), order.Uint64(data[16:]), order.Uint64(data[32:]), order.Uint64(data[40:]), order.Uint64(data[48:])}
		if order.Uint32(data) != magic || order.Uint32(data[4:]) != formatVersion || order.Uint64(data[56:]) != sum.Sum64() || m.pageSize < minPageSize {
			return newest, damage("its header in page %d is overwritten", id)
		}
		if id == 0 || m.transaction > newest.transaction {
			newest = m
		}
	}
	if uint64(size)/newest.pageSize < newest.pages {
		return newest, damage("it is cut short, to %d of %d bytes", size, newest.pages*newest.pageSize)
	}
	return newest, nil
}

// walk visits each page that is in use, once.
type walk struct {
	meta
	file io.ReaderAt
	seen map[uint64]bool
}

type element struct {
	key, value []byte
	flags      uint32 // of a leaf's
	child      uint64 // of a branch's
}

func (w *walk) buckets() (map[string][]string, error) {
	keys := map[string][]string{}
	return keys, w.tree(w.root, nil, nil, func(bucket element) error {
		name := string(bucket.key)
		if bucket.flags != bucketEntry || len(bucket.value) < bucketHeaderSize {
			return damage("its list of buckets is overwritten")
		}
		keys[name] = nil
		note := func(e element) error {
			keys[name] = append(keys[name], string(e.key))
			if e.flags != 0 {
				return damage("an entry of the bucket %.20q is overwritten", name)
			}
			return nil
		}
		if root := order.Uint64(bucket.value); root != 0 {
			return w.tree(root, nil, nil, note)
		}
		inline := bucket.value[bucketHeaderSize:] // a small bucket's one page
		elements, ok := parse(inline, nil, nil)
		if !ok || order.Uint16(inline[8:]) != leafPage {
			return damage("the bucket %.20q is overwritten", name)
		}
		return each(elements, note)
	})
}

// tree visits the entries below a page, whose keys must be from low on, and before high unless that is nil.
func (w *walk) tree(id uint64, low, high []byte, visit func(element) error) error {
	page, err := w.read(id)
	if err != nil {
		return err
	}
	elements, ok := parse(page, low, high)
	if !ok {
		return damage("page %d is overwritten", id)
	}
	if order.Uint16(page[8:]) == leafPage {
		return each(elements, visit)
	}
	for i, e := range elements {
		next := high
		if i+1 < len(elements) {
			next = elements[i+1].key
		}
		if err := w.tree(e.child, e.key, next, visit); err != nil {
			return err
		}
	}
	return nil
}

func each(elements []element, visit func(element) error) error {
	for _, e := range elements {
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// read returns a page, with those that it overflows into.
func (w *walk) read(id uint64) ([]byte, error) {
	if id < 2 || id >= w.pages {
		return nil, damage("it refers to page %d, which it does not have", id)
	}
	header := make([]byte, pageHeaderSize)
	if _, err := w.file.ReadAt(header, int64(id*w.pageSize)); err != nil {
		return nil, err
	}
	count := uint64(order.Uint32(header[12:])) + 1
	if order.Uint64(header) != id || id+count > w.pages {
		return nil, damage("page %d is overwritten", id)
	}
	for used := id; used < id+count; used++ {
		if w.seen[used] {
			return nil, damage("page %d is used twice", used)
		}
		w.seen[used] = true
	}
	page := make([]byte, count*w.pageSize)
	_, err := w.file.ReadAt(page, int64(id*w.pageSize))
	return page, err
}

// parse relies on bbolt writing keys and values right after the elements, with no gaps. So a count or a size that has
// changed shows, where it would otherwise hide entries.
func parse(page, low, high []byte) (elements []element, ok bool) {
	if len(page) < pageHeaderSize {
		return nil, false
	}
	kind, count, body := order.Uint16(page[8:]), uint64(order.Uint16(page[10:])), page[pageHeaderSize:]
	next := count * elementSize
	switch {
	case kind != leafPage && kind != branchPage, next > uint64(len(body)):
		return nil, false
	case count == 0:
		return nil, kind == leafPage && len(bytes.Trim(body, "\x00")) == 0
	}
	for i := range count {
		var e element
		var keySize, valueSize uint64
		fields := body[i*elementSize:]
		if kind == leafPage {
			e.flags, valueSize, fields = order.Uint32(fields), uint64(order.Uint32(fields[12:])), fields[4:]
		} else {
			e.child = order.Uint64(fields[8:])
		}
		keySize = uint64(order.Uint32(fields[4:]))
		if i*elementSize+uint64(order.Uint32(fields)) != next || keySize == 0 || next+keySize+valueSize > uint64(len(body)) {
			return nil, false
		}
		e.key, e.value, next = body[next:][:keySize], body[next+keySize:][:valueSize], next+keySize+valueSize
		if bytes.Compare(e.key, low) < 0 || i > 0 && bytes.Equal(e.key, low) || high != nil && bytes.Compare(e.key, high) >= 0 {
			return nil, false
		}
		elements, low = append(elements, e), e.key
	}
	return elements, true
}
