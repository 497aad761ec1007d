//go:build lab

package modules_test

import "testing"

// gemServer writes the files of a server with two versions of a gem, which gem also reads through a file: URL.
const gemServer = `mkdir -p /opt/gems/{gems,quick/Marshal.4.8}; cd /opt/gems
ruby -rrubygems/package -rzlib -e '
specs = %w[1.0 2.0].map { |v| Gem::Specification.new { |s| s.name, s.version, s.summary, s.authors = "own", v, "x", ["x"] } }
specs.each { |s|
  Gem::Package.build(s, true, false, "gems/#{s.file_name}")
  File.binwrite("quick/Marshal.4.8/#{s.full_name}.gemspec.rz", Zlib.deflate(Marshal.dump(s)))
}
{specs: specs, latest_specs: specs.last(1), prerelease_specs: []}.each { |name, list|
  File.binwrite("#{name}.4.8.gz", Zlib.gzip(Marshal.dump(list.map { |s| [s.name, s.version, "ruby"] })))
}'`

func TestGem(t *testing.T) {
	n := bootToolNode(t, "gem", "ruby")
	n.Run(t, gemServer)
	const versions = "ls /var/lib/gems/*/gems"
	n.Converges(t, "file:///opt/gems/: gem.sources_add\nhttps://rubygems.org: gem.sources_remove", "changed", "gem sources | grep ://", "file:///opt/gems/")
	n.Converges(t, "own: {gem.installed: [version: '~> 1.0']}", "changed", versions, "own-1.0")
	n.gives(t, "gem.list_upgrades()", "{'own': '2.0'}")
	n.Converges(t, "own: {gem.installed: [version: '>= 2, < 3']}", "changed", versions, "own-1.0 own-2.0")
	n.gives(t, "gem.list('^own')", "{'own': ['2.0', '1.0']}")
	n.Converges(t, "own: gem.removed", "changed", versions, "")
	n.fails(t, "none: gem.installed", "Could not find")
}
