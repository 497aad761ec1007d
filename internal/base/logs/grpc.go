package logs

import (
	"fmt"
	"io"
	"log/slog"
	"strings"

	"google.golang.org/grpc/grpclog"
)

// ForGRPC puts gRPC's own lines in log. Its warnings, such as each failed dial, are routine and count as debug lines.
func ForGRPC(log *slog.Logger) grpclog.LoggerV2 {
	return grpcLogger{grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard), log}
}

type grpcLogger struct {
	grpclog.LoggerV2
	log *slog.Logger
}

func (g grpcLogger) Warning(args ...any)   { g.Warningln(fmt.Sprint(args...)) }
func (g grpcLogger) Warningln(args ...any) { g.log.Debug("grpc", "text", line(args)) }
func (g grpcLogger) Error(args ...any)     { g.Errorln(fmt.Sprint(args...)) }
func (g grpcLogger) Errorln(args ...any)   { g.log.Error("grpc", "text", line(args)) }

func (g grpcLogger) Warningf(format string, args ...any) { g.Warningln(fmt.Sprintf(format, args...)) }
func (g grpcLogger) Errorf(format string, args ...any)   { g.Errorln(fmt.Sprintf(format, args...)) }

// Fatalln is the one that gRPC's components call. They then exit by themselves.
func (g grpcLogger) Fatalln(args ...any) { g.Errorln(args...) }

func line(args []any) string { return strings.TrimSpace(fmt.Sprintln(args...)) }
