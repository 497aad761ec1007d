package mount

import (
	"strings"
	"testing"

	"kmaster/minion/host"
)

func TestOptionsCompareAsTheKernelPrintsThem(t *testing.T) {
	machine, err := host.New(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ fsType, printed, wanted, lacking string }{
		{"proc", "rw,hidepid=2", "hidepid=invisible", ""},
		{"proc", "rw", "hidepid=2", "hidepid=invisible"},
		{"vfat", "rw,fmask=0077,dmask=0077,utf8", "umask=77,utf8=1", ""},
		{"vfat", "rw,fmask=0022,dmask=0077", "umask=077", "umask=077"},
		{"btrfs", "rw,compress=zstd:3,subvol=/@home", "compress=zstd,subvol=@home", ""},
		{"btrfs", "rw,compress=zstd:1", "compress=zstd", "compress=zstd:3"},
		{"xfs", "rw,logbsize=256k,prjquota", "pquota,logbsize=262144,nodiscard,discard", "discard"},
		{"nfs4", "rw,vers=4.2,proto=tcp", "nfsvers=4,tcp,ac,lock", ""},
		{"cifs", "rw,username=a,file_mode=0644", "user=a,pass=b,file_mode=644", ""},
		{"devpts", "rw,mode=620,ptmxmode=000", "mode=0620,ptmxmode=0", ""},
		{"tmpfs", "ro", "defaults", "rw"},
		{"tmpfs", "ro", "ro", ""},
		{"ext4", "rw,ro", "bind", "rw"},
		{"squashfs", "ro", "bind", ""},
		{"iso9660", "ro", "loop", ""},
		{"overlay", "ro,lowerdir=/a:/b", "defaults", ""},
		{"ext4", "rw,noatime,ro", "rw,strictatime,barrier=1", "rw,strictatime"},
	} {
		now := &active{fsType: c.fsType, options: strings.Split(c.printed, ",")}
		lacking := now.listing(t.Context(), machine.View()).lacking(t.Context(), machine.View(), entry{options: c.wanted}, hints{})
		if got := strings.Join(lacking, ","); got != c.lacking {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
