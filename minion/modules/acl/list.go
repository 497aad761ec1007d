package acl

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"math"
	"slices"
)

// tag is the kind of an entry, as Linux numbers it.
type tag uint16

const (
	owner tag = 1 << iota
	namedUser
	owningGroup
	namedGroup
	mask
	others
)

const (
	noID         = math.MaxUint32
	kernelHeader = 2 // POSIX_ACL_XATTR_VERSION
)

// subject is whom an entry is about.
type subject struct {
	tag tag
	id  uint32
}

func only(t tag) subject { return subject{t, noID} }

func (s subject) isNamed() bool  { return s.tag == namedUser || s.tag == namedGroup }
func (s subject) isMasked() bool { return s.isNamed() || s.tag == owningGroup }

// rights is the bits of read, write and execute.
type rights uint16

func (r rights) String() string {
	letters := []byte("rwx")
	for i := range letters {
		if r&(4>>i) == 0 {
			letters[i] = '-'
		}
	}
	return string(letters)
}

// list is an access list or a default list.
type list map[subject]rights

func decode(data []byte) (list, error) {
	if len(data)%8 != 4 || binary.LittleEndian.Uint32(data) != kernelHeader {
		return nil, errors.New("its access control list is in an unknown format")
	}
	l := list{}
	for entry := range slices.Chunk(data[4:], 8) {
		s := subject{tag(binary.LittleEndian.Uint16(entry)), binary.LittleEndian.Uint32(entry[4:])}
		if !s.isNamed() {
			s.id = noID
		}
		l[s] = rights(binary.LittleEndian.Uint16(entry[2:]))
	}
	return l, nil
}

// subjects returns them in the order that the kernel wants.
func (l list) subjects() []subject {
	return slices.SortedFunc(maps.Keys(l), func(a, b subject) int { return cmp.Or(cmp.Compare(a.tag, b.tag), cmp.Compare(a.id, b.id)) })
}

func (l list) encode() []byte {
	data := binary.LittleEndian.AppendUint32(nil, kernelHeader)
	for _, s := range l.subjects() {
		data = binary.LittleEndian.AppendUint16(data, uint16(s.tag))
		data = binary.LittleEndian.AppendUint16(data, uint16(l[s]))
		data = binary.LittleEndian.AppendUint32(data, s.id)
	}
	return data
}

// groupClass is the entry that the group's bits of a mode stand for.
func (l list) groupClass() subject {
	if _, masked := l[only(mask)]; masked {
		return only(mask)
	}
	return only(owningGroup)
}

func (l list) mode() fs.FileMode {
	return fs.FileMode(l[only(owner)]<<6 | l[l.groupClass()]<<3 | l[only(others)])
}

// setMode does what chmod does to the list.
func (l list) setMode(mode fs.FileMode) {
	l[only(owner)], l[l.groupClass()], l[only(others)] = rights(mode>>6&7), rights(mode>>3&7), rights(mode&7)
}

// effective returns what the mask leaves of an entry's rights.
func (l list) effective(s subject) rights {
	if limit, masked := l[only(mask)]; masked && s.isMasked() {
		return l[s] & limit
	}
	return l[s]
}

// widenMask makes the mask the union of the rights that it limits, as setfacl does after a change.
func (l list) widenMask() {
	var union rights
	_, needed := l[only(mask)]
	for s, r := range l {
		if needed = needed || s.isNamed(); s.isMasked() {
			union |= r
		}
	}
	if needed {
		l[only(mask)] = union
	}
}

// base returns the three entries that every list has.
func (l list) base() list {
	return list{only(owner): l[only(owner)], only(owningGroup): l[only(owningGroup)], only(others): l[only(others)]}
}
