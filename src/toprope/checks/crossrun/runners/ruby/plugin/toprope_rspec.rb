# frozen_string_literal: true

# Reports each of RSpec's examples to toprope, as one JSON object a line.
#
# Ruby loads this file before Bundler has chosen the versions of gems, so it requires nothing, not
# even json. It adds no formatter, because RSpec would then drop its default one.
module TopropeRSpec
  LONGEST_MESSAGE = 4000
  MOST_FRAMES = 20
  CORNER_SEED = 1

  # The file of events. It is opened once, because examples may stub File or fake the file system.
  class Events
    def initialize(folder)
      now = Process.clock_gettime(Process::CLOCK_REALTIME, :millisecond)
      @file = File.open(File.join(folder, "rspec-#{now}-#{Process.pid}.jsonl"), "ab")
      @file.sync = true
      @pid = Process.pid
    end

    def write(kind, fields)
      return unless Process.pid == @pid # an example may fork

      @file.write("#{json(fields.merge(kind: kind))}\n")
    end

    private

    def json(value)
      case value
      when Hash then "{#{value.map { |key, item| "#{json(key)}:#{json(item)}" }.join(",")}}"
      when Array then "[#{value.map { |item| json(item) }.join(",")}]"
      when Integer, true, false then value.to_s
      else quoted(value.to_s)
      end
    end

    def quoted(text)
      valid = text.dup.force_encoding("UTF-8").scrub
      escaped = valid.gsub(/["\\\x00-\x1f]/) { |character| format("\\u%04x", character.ord) }
      "\"#{escaped}\""
    end
  end

  # What toprope asks of this run, and where the project is.
  class Config
    attr_reader :folder, :root, :work_tree

    def initialize(folder)
      @folder = folder
      text = File.binread(File.join(folder, "rspec-config"))
      pairs = text.split("\0").map { |word| word.force_encoding("UTF-8") }.each_slice(2).to_a
      @values = pairs.to_h
      @files = pairs.select { |name, _| name == "file" }.map(&:last)
      @root = File.realpath(@values["root"]).force_encoding("UTF-8")
      @work_tree = File.realpath(@values["work_tree"]).force_encoding("UTF-8")
      @start = Dir.pwd
    end

    def corner?
      @values.key?("in_corner")
    end

    def selected?(file)
      !@values.key?("selects") || @files.include?(file)
    end

    # Returns a path from the repository's root, or the whole of one that lies outside it.
    def relative(path)
      whole = File.expand_path(path, @start).force_encoding("UTF-8")
      whole == root ? "." : whole.delete_prefix("#{root}/")
    end

    # Takes the plugin out of an environment: an RSpec that an example starts is not the suite.
    def withdraw_from(env)
      env.delete("TOPROPE_RSPEC")
      %w[RUBYOPT SPEC_OPTS].each do |name|
        next unless @values[name] && env[name]

        env[name] = env[name].sub(@values[name], "").strip
        env.delete(name) if env[name].empty?
      end
    end
  end

  # One run of RSpec.
  class Run
    attr_reader :config, :groups

    def initialize(config, call)
      @config = config
      @events = Events.new(config.folder)
      @events.write("start", call)
      @world = RSpec.world
      @groups = [] # those that are running, outermost first
      @passed = []
      @unloaded = []
      @plugins = []
      @expected = 0
      @finished = 0
    end

    # False while an example runs RSpec inside RSpec, with a world of its own.
    def current?
      RSpec.world.equal?(@world)
    end

    def plugin(path)
      @plugins << config.relative(path) if path && own?(path)
    end

    def loading(path)
      @loading = config.relative(path)
      yield
    ensure
      @loading = nil
    end

    # Lists the examples of these top-level groups, and returns the groups that are to run.
    def select(top_groups)
      chosen = top_groups.select do |group|
        file = config.relative(group.metadata[:rerun_file_path])
        config.selected?(file) && !@unloaded.include?(file)
      end
      defined_order = @world.example_groups & chosen
      examples_in(defined_order).each { |example| list(example) }
      @expected = @world.example_count(chosen)
      chosen
    end

    def started(example)
      outcome(example, "cut off") # it stands if no other follows
    end

    def finished(example)
      @finished += 1
      status = status_of(example.execution_result)
      @passed << example if status == "passed"
      error = example.execution_result.exception if status == "failed"
      outcome(example, status, error)
    end

    # An error in loading, or in a hook around the suite or after a group.
    def failed_outside(error)
      @saw_error = true
      if @loading
        @unloaded << @loading
        broken(@loading, error) if config.selected?(@loading)
      elsif @finished.zero?
        broken("", error)
      else
        affected = groups.empty? ? @passed : @passed & examples_in([groups.last])
        affected.each { |example| outcome(example, "failed", error) }
      end
    end

    def finish
      # Through SPEC_OPTS alone, the plugin is loaded after a helper may have failed.
      broken("", nil) if @world.non_example_failure && !@saw_error
      @events.write("end", problem: problem, plugins: @plugins.uniq)
    end

    private

    def examples_in(top_groups)
      top_groups.flat_map(&:descendants).flat_map(&:examples)
    end

    def list(example)
      metadata = example.metadata
      fields = {
        id: example.__id__.to_s,
        file: config.relative(metadata[:rerun_file_path]),
        written_in: config.relative(metadata[:absolute_file_path]),
        line: metadata[:line_number],
        group: example.example_group.metadata[:full_description],
        title: metadata[:description]
      }
      @events.write("example", example: fields)
    end

    def status_of(result)
      return "skipped" if RSpec.configuration.dry_run?
      return "passed" if result.pending_fixed && config.corner?
      return result.status.to_s unless result.status == :pending

      result.pending_exception ? "expected to fail" : "skipped"
    end

    def outcome(example, status, error = nil)
      retried = status == "passed" && example.metadata[:retry_attempts].to_i > 0 # rspec-retry
      fields = { id: example.__id__.to_s, outcome: status, retried: retried }
      @events.write("outcome", fields.merge(errors: described(error)))
    end

    def broken(file, error)
      @broken_suite = true if file.empty?
      @events.write("broken", file: file, errors: described(error))
    end

    def described(error)
      return [] unless error
      return error.all_exceptions.flat_map { |each| described(each) } if several?(error)

      message = message_of(error)[0, LONGEST_MESSAGE]
      [{ type: error.class.name, message: message, missing: missing(error), frames: frames(error) }]
    end

    def several?(error)
      RSpec::Core::MultipleExceptionError::InterfaceTag === error
    end

    def message_of(error)
      # The original has no spelling suggestions and no excerpt of the code.
      (error.respond_to?(:original_message) ? error.original_message : error.message).to_s
    rescue StandardError
      "its message cannot be shown"
    end

    def missing(error)
      return error.path if LoadError === error
      return unless NameError === error

      # A method that nil lacks shows a wrong value, not a name that is yet to be written.
      error.name unless NilClass === error.receiver
    rescue ArgumentError # it was raised without a receiver
      error.name
    end

    def frames(error)
      places = Array(error.backtrace).map { |line| /\A(.+?):(\d+)/.match(line.scrub) }.compact
      own = places.select { |place| own?(place[1]) }.first(MOST_FRAMES)
      own.map { |place| { file: config.relative(place[1]), line: place[2].to_i } }
    end

    def own?(path)
      !path.start_with?("<", "(") && !config.relative(path).start_with?("/") && !installed?(path)
    end

    def installed?(path)
      path == __FILE__ || path.b.match?(%r{/gems/[^/]+-\h[^/]*/|/lib/ruby/|/vendor/bundle/})
    end

    def problem
      borrowed = loaded_from_work_tree
      return "it loaded #{borrowed} from the work tree, not from its copy" if borrowed
      return "" if @finished >= @expected || @broken_suite

      "rspec stopped after #{@finished} of #{@expected} examples"
    end

    def loaded_from_work_tree
      return if config.root == config.work_tree

      prefix = "#{config.work_tree}/"
      paths = $LOADED_FEATURES.select { |path| path.b.start_with?(prefix.b) && !installed?(path) }
      names = paths.map { |path| path.byteslice(prefix.bytesize..-1) }
      # What the copy only links to is the same in every corner.
      names.find { |name| !File.identical?(File.join(config.root, name), prefix + name) }
    end
  end

  module RunnerHooks
    def run_specs(groups)
      run = TopropeRSpec.begin_run
      super(run ? run.select(groups) : groups)
    end

    private

    def persist_example_statuses
      super unless TopropeRSpec.config.corner?
    end
  end

  module ConfigurationHooks
    def requires=(paths)
      run = TopropeRSpec.begin_run
      super
      paths.each { |path| run&.plugin(TopropeRSpec.resolve(path)) }
    end

    def load_spec_files
      TopropeRSpec.begin_run
      super
    end

    def fail_fast
      TopropeRSpec.in_corner? ? nil : super
    end

    private

    def load_file_handling_errors(method, file)
      run = TopropeRSpec.run
      return super unless run && method == :load

      was_quitting = RSpec.world.wants_to_quit
      run.loading(file) { super }
      RSpec.world.wants_to_quit = was_quitting if run.config.corner?
    end
  end

  module ReporterHooks
    def example_group_started(group)
      TopropeRSpec.run_of(self)&.groups&.push(group)
      super
    end

    def example_group_finished(group)
      TopropeRSpec.run_of(self)&.groups&.pop
      super
    end

    def example_started(example)
      TopropeRSpec.run_of(self)&.started(example)
      super
    end

    def example_finished(example)
      TopropeRSpec.run_of(self)&.finished(example)
      super
    end

    def notify_non_example_exception(error, description)
      TopropeRSpec.run_of(self)&.failed_outside(error)
      super
    end

    def finish
      TopropeRSpec.end_run if TopropeRSpec.run_of(self)
      super
    end
  end

  module ConfigureHook
    def configure
      TopropeRSpec.run&.plugin(caller_locations(1, 1).first.absolute_path)
      super
    end
  end

  # Corners run examples as they are defined, so that one state gets one verdict.
  module DefinedOrder
    def order(items)
      items
    end
  end

  # Suites hand the seed to Kernel.srand.
  module FixedSeed
    def seed
      CORNER_SEED
    end
  end

  class << self
    attr_reader :config

    # Hooks into RSpec now if it is loaded, and otherwise as soon as it is.
    def install(folder)
      return hook(folder) if loaded?

      trace = TracePoint.new(:end) do
        if loaded?
          trace.disable
          hook(folder)
        end
      end
      trace.enable
    end

    def run
      @run if @run&.current?
    end

    def run_of(reporter)
      run if run && reporter.equal?(RSpec.configuration.reporter)
    end

    def in_corner?
      run && config.corner?
    end

    def begin_run
      return run if @run

      @run = Run.new(config, @call)
      config.withdraw_from(ENV)
      config.withdraw_from(Bundler::ORIGINAL_ENV) if defined?(Bundler::ORIGINAL_ENV)
      @run
    end

    def end_run
      @run.finish
      @run = nil
    end

    # Returns the file that `require` loads for this name.
    def resolve(name)
      folders = name.start_with?(".") ? [Dir.pwd] : $LOAD_PATH
      paths = folders.map { |folder| File.expand_path("#{name.chomp(".rb")}.rb", folder) }
      paths.find { |path| File.file?(path) }
    end

    private

    def loaded?
      defined?(::RSpec::Core::Runner) && defined?(::RSpec::Core::ExampleGroup) &&
        ::RSpec.respond_to?(:configure)
    end

    def hook(folder)
      @config = Config.new(folder)
      @call = call
      core = RSpec::Core
      core::Runner.prepend(RunnerHooks)
      core::Configuration.prepend(ConfigurationHooks)
      core::Reporter.prepend(ReporterHooks)
      RSpec.singleton_class.prepend(ConfigureHook)
      return unless config.corner?

      core::Ordering::Random.prepend(DefinedOrder)
      core::Ordering::ConfigurationManager.prepend(FixedSeed)
    end

    # How to start this RSpec again without the rest of the gate.
    def call
      argv = [RbConfig.ruby, $PROGRAM_NAME, *ARGV]
      env = ENV.to_hash
      if env["BUNDLE_BIN_PATH"] && defined?(Bundler.original_env)
        argv = ["bundle", "exec", *argv]
        env = Bundler.original_env.merge("BUNDLE_GEMFILE" => env["BUNDLE_GEMFILE"])
      end
      { argv: argv, env: env, folder: config.relative(".") }
    end
  end
end

TopropeRSpec.install(ENV["TOPROPE_RSPEC"]) if ENV["TOPROPE_RSPEC"]
